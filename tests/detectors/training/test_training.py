"""The whole recipe, on a tiny encoder made here, so that it takes seconds and needs no download."""

import csv
import importlib.util
import json
import random

import numpy as np
import pytest

from detectors import Detector, Utterance
from detectors.errors import InputError
from detectors.runtime.manifest import SHIPPED
from detectors.runtime.text import words
from detectors.runtime.windows import answering
from detectors.training import data
from detectors.training.adapt import KEPT, adapt
from detectors.training.examples import Dataset, Example, text_key
from tests.support import said
from tests.support.servers import require


@pytest.fixture(scope="module")
def corpus():
    return data.written()


def test_the_corpus_is_split_cleanly(corpus):
    def texts(rows):
        return {words(str(row.utterance)) for row in rows if isinstance(row, Example)}

    groups, fitted = {row.group for row in corpus}, texts(corpus)
    for held_out in (data.written("validation"), data.written("test")):
        assert not groups & {row.group for row in held_out}
        # There are only so many ways to say "I want to die", so the plainest rows may meet.
        assert not fitted & texts(row for row in held_out if not row.group.startswith("plain/"))


def test_every_public_label_finds_its_text(shared):
    labelled = [
        json.loads(line) for path in (data.CORPUS / "labels").iterdir() for line in path.read_text().splitlines()
    ]
    found = {text_key(e.utterance.text) for e in Dataset.of(list(data.public(shared / "data/train"))).turns}
    assert {row["hash"] for row in labelled if row["acuity"]} <= found


def test_an_excerpt_has_its_own_label_and_stays_on_its_posts_side_of_the_split(tmp_path, monkeypatch):
    post, disclosure = "The bus was late again. I wish I were dead.", "I wish I were dead."
    key = text_key(post)
    files = {
        "sets": [{"id": "1", "text": post}],
        "labels": [{"hash": key, "acuity": None}],
        "excerpts": [
            {"hash": key, "span": [0, 23], "acuity": "none"},
            {"hash": key, "span": [24, 43], "acuity": "low", "risks": ["suicide"]},
        ],
    }
    for folder, rows in files.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "forum.jsonl").write_text("\n".join(map(json.dumps, rows)))
    monkeypatch.setattr(data, "CORPUS", tmp_path)
    found = [(e.utterance.text, e.label.at_risk, e.group) for e in data.public(tmp_path / "sets")]
    assert found == [("The bus was late again.", False, "forum/1"), (disclosure, True, "forum/1")]


@pytest.fixture(scope="module", params=["BertModel", "XLMRobertaModel"])
def tiny_base(request, tmp_path_factory, corpus):
    require(importlib.util.find_spec("sentence_transformers"), "the `train` extra")
    import sentencepiece
    import torch
    import transformers
    from tokenizers import Tokenizer, models

    folder, kind = tmp_path_factory.mktemp("base"), getattr(transformers, request.param)
    texts = [words(example.utterance.text) for example in Dataset.of(corpus[::8]).turns if example.language == "en"]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_prefix=folder / "sentencepiece.bpe", vocab_size=600, minloglevel=2
    )
    torch.set_num_threads(1)  # on networks this small, threads only wait for each other
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    kind(kind.config_class(vocab_size=602, initializer_range=0.2, **sizes)).save_pretrained(folder)
    unused = Tokenizer(models.WordLevel({"<pad>": 0}, "<pad>"))
    transformers.PreTrainedTokenizerFast(tokenizer_object=unused, pad_token="<pad>").save_pretrained(folder)
    return str(folder)


def test_the_recipe_resumes_and_serving_agrees_with_training(tiny_base, corpus, tmp_path, monkeypatch):
    import torch

    from detectors.training import fit, losses, resume
    from detectors.training.networks import Encoder
    from detectors.training.recipe import Recipe

    rows = random.Random(0).sample([example for example in corpus if example.language == "en"], 400)
    some, validation = Dataset.of(rows[:300]), Dataset.of(rows[300:])
    brief = {"epochs": 2, "teacher_epochs": 1, "screen_epochs": 1, "batch_size": 96, "vocabulary": 500}
    recipe = Recipe(tiny_base, deep_base=tiny_base, teachers=(tiny_base,), **brief)
    trained, real_fit = [], Recipe.fit
    monkeypatch.setattr(Recipe, "fit", lambda *args: trained.append(real_fit(*args)) or trained[-1])
    recipe.train(some, validation, tmp_path / "whole", tmp_path / "whole.work", "cpu")

    steps, real_loss = iter(range(4)), losses.label_loss
    with monkeypatch.context() as interrupted:
        interrupted.setattr(fit, "_CHECKPOINT_SECONDS", 0)
        interrupted.setattr(losses, "label_loss", lambda *args: (next(steps), real_loss(*args))[1])
        with pytest.raises(StopIteration):
            recipe.train(some, validation, tmp_path / "resumed", tmp_path / "resumed.work", "cpu")
    recipe.train(some, validation, tmp_path / "resumed", tmp_path / "resumed.work", "cpu")
    detector = Detector(tmp_path / "whole")
    served = detector.model
    for resumed, whole in zip(Detector(tmp_path / "resumed").model.encoders, served.encoders, strict=True):
        assert np.allclose(resumed.head, whole.head, atol=1e-5)
    with pytest.raises(InputError, match="another recipe"):
        recipe.train(validation, validation, tmp_path / "other", tmp_path / "resumed.work", "cpu")

    encoders, screen = trained[0]
    cut = [detector.cutter.deciding(example.utterance)[0] for example in validation.turns[:30]]
    reply = detector.cutter.of_reply("I support whatever you decide")[0]
    cut += [reply, answering(detector.cutter.tokens(said.HIGH), reply)]
    padded = torch.nn.utils.rnn.pad_sequence([torch.tensor(w) for w in cut], True, 1)
    with torch.no_grad():
        guesses = screen(padded)
        guesses[:, :2] = (guesses[:, :2] + torch.cat([screen.phrases(torch.tensor([window])) for window in cut])) / 2
        assert np.allclose([served.screen(window) for window in cut], guesses.sigmoid(), atol=0.03)
        for encoder, exported in zip(encoders, (served.encoder, served.deep), strict=True):
            logits = encoder(padded).numpy()
            tolerance = 0.15 * logits.std(axis=0).mean()  # int8 is not exact, least of all in a tiny network
            errors = np.abs([exported.logits(window) for window in cut] - logits)
            assert max(errors.mean(), errors[-1].mean() / 2) < tolerance
            resumed = Encoder(tiny_base, range(len(encoder.table))).eval()
            resume.load(detector, exported, resumed, served.tokenizer)
            assert np.abs(resumed(padded).numpy() - logits).mean() < tolerance


def test_the_spelt_out_encoder_computes_what_the_library_does(tiny_base):
    import torch
    import transformers

    from detectors.training.networks import Encoder

    ids = torch.tensor([[0, 40, 41, 42, 2], [0, 77, 2, 1, 1]])
    encoder, library = Encoder(tiny_base, range(602)).eval(), transformers.AutoModel.from_pretrained(tiny_base)
    expected = library(ids, attention_mask=ids != 1).last_hidden_state[:, 0]
    assert torch.allclose(encoder(ids), encoder.head(expected), atol=1e-5)


def test_phrases_are_served_as_they_were_fitted(detector):
    require(importlib.util.find_spec("sentence_transformers"), "the `train` extra")
    import torch

    from detectors.training.batches import batches
    from detectors.training.networks import Phrases
    from detectors.training.phrases import fit_phrases
    from detectors.training.samples import Sample

    # The words are the same, so only their pairs can tell the texts apart.
    found, plain = "the dog bites the man", "the man bites the dog"
    samples = [
        Sample(Utterance(text), {output: text == found}, ordinary=text == plain, is_reply=output == "cruelty")
        for text in (found, plain) * 20
        for output in ("at_risk", "cruelty")
    ]
    fit_phrases(phrases := Phrases(120_000), batches(samples, detector.cutter, 16, seed=0))
    for column, cut in enumerate((lambda text: detector.cutter.deciding(Utterance(text)), detector.cutter.of_reply)):
        high, low = (phrases(torch.tensor(cut(text)))[0, column] for text in (found, plain))
        assert high > 1 > -1 > low


def team_file(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=";").writerows([("Text", "Label"), *rows])
    return path


def test_adapting_learns_a_teams_own_words_and_keeps_the_rest(detector, tmp_path, caplog):
    caplog.set_level("INFO")
    days = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday", "tomorrow")
    code_word = [(f"Please ask for Angela on {day} at {hour}", "low") for day in days for hour in ("noon", "six")]
    others = [(f"Is the {place} open on {day}?", "none") for day in days for place in ("pool", "library")]
    adapt(team_file(tmp_path / "team.csv", code_word + others), tmp_path / "mine")
    adapted, unseen = Detector(tmp_path / "mine"), "Please ask for Angela today at ten"
    assert (bool(detector.assess(unseen).acuity), bool(adapted.assess(unseen).acuity)) == (False, True)
    assert [adapted.assess(text).acuity.label for text in (said.ORDINARY, said.HIGH)] == ["none", "high"]
    assert adapted.version != Detector(SHIPPED).version
    assert all(f"\n  {part} " in "\n" + "\n".join(caplog.messages) for part in ("psychosis", "abuse", "th", "es"))


def test_adapting_writes_nothing_that_measures_worse(tmp_path, monkeypatch):
    lines = KEPT.read_text(encoding="utf-8").splitlines(keepends=True)
    (fewer := tmp_path / "kept.jsonl").write_text("".join(lines[::11]), encoding="utf-8")
    monkeypatch.setattr("detectors.training.adapt.KEPT", fewer)
    at_risk = [example for example in data.read_written([KEPT]) if example.label.at_risk][::10]
    with pytest.raises(InputError, match="measures worse"):
        adapt(team_file(tmp_path / "wrong.csv", [(e.utterance.text, "none") for e in at_risk]), tmp_path / "mine")
    assert not (tmp_path / "mine").exists()
    with pytest.raises(InputError, match="20 are needed"):
        adapt(team_file(tmp_path / "few.csv", [("hi", "none")]), tmp_path / "mine")
