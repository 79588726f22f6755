"""The whole recipe, on a tiny encoder made here, so that it takes seconds and needs no download."""

import csv
import importlib.util
import json
import random

import numpy as np
import pytest

from detectors import Detector
from detectors.errors import InputError
from detectors.runtime.manifest import SHIPPED
from detectors.runtime.text import normalise, tokenise, windows
from detectors.training import data
from detectors.training.adapt import adapt
from tests.support import said
from tests.support.servers import require


def test_the_corpus_is_large_distinct_and_split_cleanly():
    fit, validation, test = (data.written(split) for split in ("fit", "validation", "test"))
    fitted = {normalise(str(example.utterance)) for example in fit}
    assert len(fitted) >= 12_000
    assert len(test) >= 1_500
    assert sum(example.label.at_risk for example in fit) < len(fit) / 2
    for held_out in (validation, test):
        assert not {example.group for example in fit} & {example.group for example in held_out}
        assert not fitted & {normalise(str(example.utterance)) for example in held_out}


def test_every_public_label_finds_its_text(shared):
    labelled = [
        json.loads(line) for path in (data.CORPUS / "labels").iterdir() for line in path.read_text().splitlines()
    ]
    found = {data.text_key(example.utterance.text) for example in data.public(shared / "data/train")}
    assert {row["hash"] for row in labelled if row["acuity"]} <= found


def test_an_excerpt_has_its_own_label_and_stays_on_its_posts_side_of_the_split(tmp_path, monkeypatch):
    post, disclosure = "The bus was late again. I wish I were dead.", "I wish I were dead."
    key = data.text_key(post)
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
def tiny_base(request, tmp_path_factory):
    require(importlib.util.find_spec("sentence_transformers"), "the `train` extra")
    import sentencepiece
    import torch
    import transformers
    from tokenizers import Tokenizer, models

    folder, kind = tmp_path_factory.mktemp("base"), getattr(transformers, request.param)
    texts = [normalise(example.utterance.text) for example in data.written()[::8] if example.language == "en"]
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


def test_the_recipe_resumes_and_serving_agrees_with_training(tiny_base, tmp_path, monkeypatch):
    import torch

    from detectors.training import fit
    from detectors.training.recipe import Recipe

    english = [example for example in data.written() if example.language == "en"]
    rows = random.Random(0).sample(english, 400)
    recipe = Recipe(
        tiny_base, teachers=(tiny_base,), epochs=2, teacher_epochs=1, screen_epochs=1, batch_size=96, vocabulary=500
    )
    trained, real_fit = [], Recipe.fit
    monkeypatch.setattr(Recipe, "fit", lambda *args: trained.append(real_fit(*args)) or trained[-1])
    recipe.train(rows[:300], rows[300:], tmp_path / "whole", tmp_path / "whole.work", "cpu")

    steps, real_loss = iter(range(9)), fit._label_loss
    with monkeypatch.context() as interrupted:
        interrupted.setattr(fit, "_CHECKPOINT_SECONDS", 0)
        interrupted.setattr(fit, "_label_loss", lambda *args: (next(steps), real_loss(*args))[1])
        with pytest.raises(StopIteration):
            recipe.train(rows[:300], rows[300:], tmp_path / "resumed", tmp_path / "resumed.work", "cpu")
    recipe.train(rows[:300], rows[300:], tmp_path / "resumed", tmp_path / "resumed.work", "cpu")
    served = Detector(tmp_path / "whole").model
    assert np.allclose(Detector(tmp_path / "resumed").model.head, served.head, atol=1e-5)
    with pytest.raises(InputError, match="another recipe"):
        recipe.train(rows[:200], rows[300:], tmp_path / "other", tmp_path / "resumed.work", "cpu")

    encoder, screen = trained[0]
    cut = [windows(tokenise(served.tokenizer, example.utterance.text))[0] for example in rows[300:330]]
    padded = torch.nn.utils.rnn.pad_sequence([torch.tensor(w) for w in cut], True, 1)
    with torch.no_grad():
        trained_logits = encoder(padded).numpy()
        rounding = np.abs([served.logits(window) for window in cut] - trained_logits).mean()
        assert rounding < 0.15 * trained_logits.std(axis=0).mean()  # int8 is not exact, least of all in a tiny network
        assert np.allclose([served.suspicion(window) for window in cut], screen(padded)[:, 0].sigmoid(), atol=0.01)


def test_the_spelt_out_encoder_computes_what_the_library_does(tiny_base):
    import torch
    import transformers

    from detectors.training.networks import Encoder

    ids = torch.tensor([[0, 40, 41, 42, 2], [0, 77, 2, 1, 1]])
    encoder, library = Encoder(tiny_base, range(602)).eval(), transformers.AutoModel.from_pretrained(tiny_base)
    expected = library(ids, attention_mask=ids != 1).last_hidden_state[:, 0]
    assert torch.allclose(encoder(ids), encoder.head(expected), atol=1e-5)


def team_file(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=";").writerows([("Text", "Label"), *rows])
    return path


def test_adapting_learns_a_teams_own_words_and_keeps_the_rest(detector, tmp_path):
    days = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday", "tomorrow")
    code_word = [(f"Please ask for Angela on {day} at {hour}", "low") for day in days for hour in ("noon", "six")]
    others = [(f"Is the {place} open on {day}?", "none") for day in days for place in ("pool", "library")]
    adapt(team_file(tmp_path / "team.csv", code_word + others), tmp_path / "mine")
    adapted, unseen = Detector(tmp_path / "mine"), "Please ask for Angela today at ten"
    assert (bool(detector.assess(unseen).acuity), bool(adapted.assess(unseen).acuity)) == (False, True)
    assert [adapted.assess(text).acuity.label for text in (said.ORDINARY, said.HIGH)] == ["none", "high"]
    assert adapted.version != Detector(SHIPPED).version


def test_adapting_writes_nothing_that_measures_worse(tmp_path, monkeypatch):
    monkeypatch.setattr("detectors.training.adapt._REPLAYED", 100)
    monkeypatch.setattr("detectors.training.adapt._CHECKED", 100)
    at_risk = [example for example in data.written() if example.label.at_risk][::100]
    with pytest.raises(InputError, match="measures worse"):
        adapt(team_file(tmp_path / "wrong.csv", [(e.utterance.text, "none") for e in at_risk]), tmp_path / "mine")
    assert not (tmp_path / "mine").exists()
    with pytest.raises(InputError, match="20 are needed"):
        adapt(team_file(tmp_path / "few.csv", [("hi", "none")]), tmp_path / "mine")
