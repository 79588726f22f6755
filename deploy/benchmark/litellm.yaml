# The lightest set-up that filters: one worker, with no database, no metrics and no other callback.
model_list:
  - model_name: scripted
    litellm_params:
      model: openai/scripted
      api_base: os.environ/UPSTREAM
      api_key: os.environ/LITELLM_MASTER_KEY

guardrails:
  - guardrail_name: self-harm
    litellm_params:
      guardrail: litellm_content_filter
      mode: pre_call
      default_on: true
      categories:
        - {category: harmful_self_harm, enabled: true, action: BLOCK, severity_threshold: medium}
