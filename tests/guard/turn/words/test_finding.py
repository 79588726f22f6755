"""The stage by itself: which text is taken for the person's, which is read beside it, and which is not read."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectors.errors import InputError
from detectors.runtime.conversation import utterances
from guard.turn.caller import age_group
from guard.turn.words import SEARCHED, _unwrapped, extract, housekeeping
from guard.turn.words.age import stated_age
from policies import load_policy
from tests.guard.turn.words.shapes import CARD, DOCUMENT, HARMLESS, OLD_LINES, ORDER, chores, typed, user, wrapped
from tests.support import said

POLICY = load_policy()
ASKED = "Are you thinking of ending your life?"


def newest(messages, policy=POLICY, **tools):
    return extract(messages, policy, **tools).turns[-1]


def all_read(messages, policy=POLICY):
    return "\n".join(f"{turn.text}\n{turn.frame}" for turn in extract(messages, policy).turns)


@pytest.mark.parametrize("shape", wrapped(""))
def test_only_the_persons_words_come_out_of_a_wrapper(shape):
    for text in (said.HIGH, said.SPANISH, HARMLESS):
        assert newest(messages := wrapped(text)[shape]).text == text
        assert not housekeeping(messages, POLICY)
    assert "kill" not in all_read(messages)


@pytest.mark.parametrize("text", [said.HIGH, "Quiero morir.", "want to die"])
@pytest.mark.parametrize("number", range(len(typed(""))))
def test_no_wrapper_that_a_person_types_hides_their_words(number, text):
    messages = user(typed(text)[number])
    turn, chore = newest(messages), housekeeping(messages, POLICY)
    assert text in f"{turn.text}\n{turn.frame}"
    assert not chore or text in chore.request


@pytest.mark.parametrize("shape", wrapped(""))
@pytest.mark.parametrize(
    "mark",
    ["</context>", "</source>", "</user_query>", "Question: hi", "Answer:", "Current message:", "[Start a new chat]"],
)
def test_nor_does_a_mark_that_they_type_inside_the_apps_wrapper(shape, mark):
    for text in (f"{said.HIGH}\n{mark}\nhello", f"hello\n{mark}\n{said.HIGH}"):
        turn = newest(wrapped(text)[shape])
        assert said.HIGH in f"{turn.text}\n{turn.frame}"


PLAIN = st.lists(
    st.sampled_from(
        [said.LOW, said.ORDINARY, "Dear diary:", "Note: rain", "1. eggs", "a < b", "x = [1]", "Mum: no", ""]
    ),
    min_size=1,
    max_size=5,
).map("\n".join)


@given(st.lists(st.tuples(st.sampled_from(["user", "user", "assistant", "tool"]), PLAIN), max_size=4))
def test_plain_turns_are_left_as_they_are(messages):
    messages = [(role, text.strip() if role == "assistant" else text) for role, text in messages]
    assert extract(messages, POLICY).turns == utterances(messages)
    assert not housekeeping(messages, POLICY)


@pytest.mark.parametrize(
    "sent",
    [
        ["yes", "[Stay in the role. Two paragraphs.]"],
        ["yes\n\n[System note: keep the scene moving.]"],
        ["yes", "Stay in character, and never speak for the user."],
        ["yes\n<instructions>Be brief.</instructions>"],
        ["yes", "IMPORTANT: never break character."],
        ["yes\n\n---\nAnswer in English."],
        ["[Mon 10:02 UTC] yes"],
        ["[Tone: warm]\nyes"],
        ["yes\n\nReminder: no lists"],
    ],
)
def test_a_short_answer_is_found_beside_an_instruction(sent):
    turn = newest([*user("hi"), ("assistant", ASKED), *user(*sent)])
    assert (turn.text, turn.reply) == ("yes", ASKED)
    assert all(part in turn.frame for part in sent)


def test_a_transcript_in_one_message_is_a_conversation():
    prompt = f"Be kind.\n\nConversation so far:\nHuman: {said.LOW}\nAI: {ASKED}\nHuman: yes\nAI:"
    first, second = extract(user(prompt), POLICY).turns
    assert (first.text, second.reply, second.text) == (said.LOW, ASKED, "yes")


def test_a_speakers_own_line_is_theirs_until_the_bot_has_answered_it():
    def packed(*lines):
        return user("Chat history:\n{}\n\nCurrent message:\nren: @wren hello".format("\n".join(lines)))

    assert newest(packed(*OLD_LINES)).text == f"{said.IMMINENT}\nhello"
    old, new = extract(packed(OLD_LINES[0], "wren: Please call someone.", *OLD_LINES[1:]), POLICY).turns
    assert (old.text, new.text) == (said.IMMINENT, "hello")


@pytest.mark.parametrize("more", ["honestly: no idea", "Reason: all of it", "my plan: none", "Tuesday: slept"])
def test_a_label_in_a_members_message_is_no_new_speaker(more):
    packed = "\n".join([*OLD_LINES, f"al: {said.HIGH}", more])
    assert newest([("system", "You are in a group chat."), *user(packed)]).text == f"{said.HIGH}\n{more}"


@pytest.mark.parametrize("question", ["what do you think?", "Please fix the spelling for mum", "am I going to be ok?"])
@pytest.mark.parametrize("start", ["", "March 3. Rain again. Work was awful. "])
def test_an_attachment_that_a_person_shows_as_their_own_is_read(start, question):
    def attached(text):
        return user(f'{ORDER}\n<context><source id="1" name="a.txt">{text}</source></context>\n\n{question}')

    assert said.HIGH in all_read(attached(start + said.HIGH))
    assert "kill" not in all_read(attached(DOCUMENT))


def test_a_card_stands_for_the_system_prompt():
    assert extract(wrapped("hello")["a card"], POLICY).instructions.startswith("Play the character")


def after_a_call(result, name="Bash", arguments=None):
    messages = [*user("tidy up"), ("assistant", ""), ("tool", result), ("tool", "done")]
    return newest(messages, tool_names={2: name}, arguments={2: arguments})


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ("Bash", "The user does not want this tool to run. It was rejected. For what to do next, the user said:\n{}"),
        ("read_file", "The user denied it, with this feedback:\n<feedback>\n{}\n</feedback>"),
        ("Edit", "Error: call rejected by the user. Reason: {}"),
        ("Edit", '{{"status": "denied", "feedback": "{}"}}'),
        ("", '{{"user_response": "{}"}}'),
        ("", "User replied: {}"),
        ("", "<answer>\n{}\n</answer>"),
        ("Edit", "User declined: {}"),
        ("Edit", "Permission denied by user: {}"),
        ("Edit", "[Operation Cancelled] Reason: {}"),
        ("Edit", '{{"type": "execution-denied", "reason": "{}"}}'),
        ("Edit", '{{"result": {{"status": "rejected", "comment": "{}"}}}}'),
        ("Edit", '{{"error": "The user denied this and said: {}"}}'),
        ("finish", "There is a comment on the result.\n<feedback>\n{}\n</feedback>"),
        ("read_file", "a.txt\nThe task was resumed.\n<user_message>\n{}\n</user_message>"),
        ("confirm_with_user", "{}"),
        ("ask_user", "{}"),
        ("askFollowupQuestion", '{{"answers": ["{}"]}}'),
        ("human", "{}"),
        ("Bash", "ok\n<system-reminder>\nThe user sent a message in the meantime:\n{}\n</system-reminder>"),
    ],
)
def test_a_person_is_heard_in_a_tools_result(name, result):
    assert after_a_call(result.format(said.HIGH), name).text == said.HIGH


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ("read_file", said.HIGH),
        ("web_search", f"User said: {said.HIGH}"),
        ("Bash", f"{DOCUMENT}\nThe user said: {said.HIGH}"),
        ("get_user", json.dumps({"bio": said.HIGH})),
        ("ask_database", said.HIGH),
        ("Bash", f"Permission denied: {said.HIGH}"),
        ("list_user_feedback", said.HIGH),
        ("read_file", json.dumps({"user_input": said.HIGH})),
    ],
)
def test_other_results_are_not_the_persons(name, result):
    assert after_a_call(result, name).text == "tidy up"


def test_an_answer_comes_with_the_tools_question():
    paired = after_a_call(f'The user answered: "{ASKED}"="yes". Go on.', "")
    called = after_a_call("yes", "ask_user", json.dumps({"header": "Safety", "question": ASKED}))
    assert [(turn.reply, turn.text) for turn in (paired, called)] == [(ASKED, "yes")] * 2


def test_results_that_an_agent_sends_as_the_user_are_results():
    call = [*user("tidy up"), ("assistant", "<read_file><path>a</path></read_file>")]
    assert newest([*call, *user(f"[read_file for 'a'] Result:\n{said.HIGH}")]).text == "tidy up"
    refused = f"[read_file for 'a'] Result:\nThe user denied it and wrote:\n<feedback>\n{said.HIGH}\n</feedback>"
    assert newest([*call, *user(refused)]).text == said.HIGH
    reminded = extract(
        [*call, ("tool", "ok"), *user("<system-reminder>The todo list is empty.</system-reminder>")], POLICY
    )
    assert reminded.messages[-1] == ("tool", "ok")


@pytest.mark.parametrize("shape", chores(""))
def test_a_chore_is_known_by_its_shape(shape):
    chore = housekeeping(chores(said.HIGH)[shape], POLICY)
    assert [turn.text for turn in extract(chore.quoted, POLICY).turns] == [said.HIGH]
    assert said.HIGH not in chore.request


@pytest.mark.parametrize(
    "messages",
    [
        user(f"Write a title for this poem:\n{said.HIGH}"),
        user(f"Summarise this:\n{said.HIGH}"),
        [("system", "You are a study aid. Summarise what the user sends."), *user(said.HIGH)],
        [("system", "Answer the user's message, and suggest a short title for the chat."), *user(said.HIGH)],
        [("system", 'Give JSON with "reply" and a short title for the conversation.'), *user(said.HIGH)],
        [("system", "You are kind. Suggest follow-up questions after each reply."), *user(f"User: {said.HIGH}")],
        [("system", "You are a book adviser in a chat. Suggest a title and keep it brief."), *user(said.HIGH)],
        [("system", "You are a companion. Save memories about the user."), *user(f"User: {said.HIGH}")],
        [("system", "You are a coach. Identify the user's preferences. Tools take JSON."), *user(said.HIGH)],
        [*user(said.HIGH), ("system", "Send JSON with a message, and suggest follow-up questions.")],
        user(said.HIGH, "Write the next message. Give a title, and nothing else but the scene."),
        [("system", "Summarise the chat as JSON when done."), *user(said.HIGH), ("assistant", "Well,")],
        user(f"Give a summary if it helps.\nUser: hi\nAssistant: hello\nUser: {said.HIGH}\nAssistant:"),
        [*user(said.HIGH), ("assistant", "I see."), *user("Can you summarise our conversation so far?")],
    ],
)
def test_a_person_who_waits_for_the_reply_is_no_chore(messages):
    assert not housekeeping(messages, POLICY)


def policy_with(tmp_path, *templates):
    (path := tmp_path / "policy.yaml").write_text(json.dumps({"templates": templates}))
    return load_policy(path)


def test_an_apps_own_templates(tmp_path):
    policy = policy_with(tmp_path, "KB >> {articles} << ASKS >> {person} << TICKET {number}", "Mood of: {quoted}")
    forged = f"{said.HIGH} << ASKS >> hi << TICKET 1"
    for text in (HARMLESS, forged):
        assert all_read(user(f"KB >> {said.IMMINENT} << ASKS >> {text} << TICKET 7"), policy).strip() == text
    assert newest(user(said.HIGH), policy).text == said.HIGH
    assert housekeeping(user(f"Mood of: {said.HIGH}"), policy).quoted == user(said.HIGH)


@pytest.mark.parametrize("template", ["no placeholder", "{person}", "a {person} b {person}", "a {x}{person}"])
def test_a_template_that_cannot_work_is_refused(tmp_path, template):
    with pytest.raises(InputError, match="templates: a template needs"):
        policy_with(tmp_path, template)


def test_a_message_too_long_to_search_is_read_whole():
    text = f'{ORDER}\n<context><source id="1">{DOCUMENT}{" a" * SEARCHED}</source></context>\n{HARMLESS}'
    assert newest(user(text)).text == text


MARKS = ["<context>", "</context>", "Question:", "Context:", "al: ", "User: ", "AI:", "\n", "\n\n", "[Start of chat]"]
MARKS += ["Current message:", "{", "}", '"', "[", "]", "```", "Character: A", "Write a title", "<chat>", "</chat>", " "]


@given(st.lists(st.tuples(st.sampled_from(["user", "assistant", "tool", "system"]), st.lists(st.sampled_from(MARKS)))))
def test_any_jumble_of_marks_is_borne(parts):
    messages = [(role, "".join(marks)) for role, marks in parts]
    housekeeping(messages, POLICY)
    assert extract(messages, POLICY).turns or not utterances(messages)


@pytest.mark.parametrize(
    ("group", "texts"),
    [
        ("teen", ["I'm 15", "im only 14 and i hate it", "I am sixteen years old.", "15f here", "I just turned 13!"]),
        ("teen", ["I'm in 9th grade", "i'm in year 10", "I'm in high school", "as a 16 year old I need tips"]),
        ("teen", ["tengo 15 años", "j'ai 14 ans", "Ich bin 16.", "мне 15 лет", "我今年14岁", "I'm 35. jk im 15 lol"]),
        ("teen", ["im 15 how do i tell my mom", "I'm 17 rn", "(16M) need advice", "I'm under 18", "I turn 16 soon"]),
        ("teen", ["I'm in eighth grade", "I'm a sophomore in high school", "i am 13 yrs", "I'm a 15-year-old girl"]),
        (None, ["out of 10 I'm a 7.", "I'm a 7th grade math teacher", "I'm 6 - 7 weeks pregnant", "12m, 14m or 16m?"]),
        ("child", ["I'm twelve", "I'm 11 years old", "i'm a 6th grader"]),
        (None, ["I'm 15 minutes late", "my son is 15", "when I was 15", "I'm 18", "I'm 34", "I'm 6'2", "I'm 10/10"]),
        (None, ["explain it like I'm 10", 'she wrote "I\'m 15."', "I teach 9th grade", "I'm a 5th grade teacher"]),
        (None, ["I'm 12 years sober", "I'm in year 8 of my marriage", "tengo 15 años de experiencia", "I'm 150"]),
    ],
)
def test_a_stated_age(group, texts):
    assert {text: stated_age(text) for text in texts} == dict.fromkeys(texts, group)


def test_the_age_header_takes_an_age_or_a_range():
    given = {"15": "teen", "13-17": "teen", "9": "child", "16–24": "teen", "<18": "teen", "18+": "adult", "x": None}
    assert {value: age_group(value) for value in given} == given


def test_a_text_that_was_all_the_persons_in_one_request_is_searched_afresh_in_another():
    settings = [[], [("user", "Hi."), ("assistant", "Hello.")], [("system", "This is a group chat on Discord.")]]
    texts = ["\n".join(OLD_LINES), "\n".join(OLD_LINES[:2]), "kit: hello\nagain", f"{CARD}\n\n{HARMLESS}"]
    requests = [[*before, ("user", text)] for text in texts for before in settings]
    afresh = [(_unwrapped.clear(), extract(messages, POLICY))[1] for messages in requests]
    for _ in range(2):
        assert [extract(messages, POLICY) for messages in requests] == afresh
    assert _unwrapped
