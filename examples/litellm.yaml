# Add this to LiteLLM's config, with `turnguard serve` running at api_base. docs/apis.md says what the hook can do.
guardrails:
  - guardrail_name: turnguard
    litellm_params:
      guardrail: generic_guardrail_api
      api_base: http://127.0.0.1:8080
      mode: [pre_call, post_call]
      default_on: true
      fail_on_error: false # the chatbot still answers while the guard is down
      forward_messages_as_sent: true # a steered message keeps the fields that LiteLLM does not know
      streaming_transform_mode: incremental_diff # without it, a stream gets no notice
      extra_headers: [x-turnguard-country, x-turnguard-language, x-turnguard-conversation]
