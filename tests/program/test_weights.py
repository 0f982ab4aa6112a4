"""A program's weights, as torch gives and takes them."""

from copy import deepcopy
from pathlib import Path

import pytest
import torch
from torch import nn

from regr import ModelError, StateDictError
from tests.support.two_pets import SAMPLES, declare, program


def with_batch_norm():
    return nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))


def test_they_are_the_modules_own_before_any_training():
    module, untrained = declare(with_batch_norm)
    assert list(map(id, untrained.parameters())) == list(map(id, module.parameters()))
    assert list(dict(untrained.named_parameters())) == [f"dog[label].{name}" for name, _ in module.named_parameters()]
    assert list(untrained.state_dict()) == [f"dog[label].{name}" for name in module.state_dict()]
    assert untrained.state_dict()["dog[label].0.weight"].data_ptr() == module[0].weight.data_ptr()


def test_a_state_dict_makes_an_untrained_program_predict_alike(tagger, sentences, tmp_path):
    trained, fresh = tagger(), tagger()
    with pytest.raises(ModelError, match="no weights yet"):
        fresh.parameters()
    trained.fit(sentences, epochs=2)
    assert all(isinstance(value, torch.Tensor) for value in trained.state_dict().values())
    torch.save(trained.state_dict(), tmp_path / "weights.pt")
    assert fresh.load_state_dict(torch.load(tmp_path / "weights.pt", weights_only=True)) == ([], [])
    assert list(map(str, fresh.predict(sentences))) == list(map(str, trained.predict(sentences)))
    assert fresh.evaluate(sentences) == trained.evaluate(sentences)


def test_a_state_dict_of_version_1_loads():
    state = torch.load(Path(__file__).with_name("state_dict_v1.pt"), weights_only=True)
    fresh = program()
    fresh.load_state_dict(state)
    assert [bool(prediction["dog"]) for prediction in fresh.predict(SAMPLES[:2])] == [True, False]
    state._metadata["regr"]["version"] = 2
    with pytest.raises(StateDictError, match="Upgrade regr"):
        fresh.load_state_dict(state)


def test_plain_and_partial_dicts_load_as_in_torch():
    module, trained = declare()
    trained.fit(SAMPLES)
    trained.load_state_dict({name: torch.ones_like(value) for name, value in trained.state_dict().items()})
    assert module.weight.eq(1).all()
    unmatched = trained.load_state_dict({"dog[label].bias": torch.zeros(2), "other": torch.zeros(1)}, strict=False)
    assert (unmatched.missing_keys, unmatched.unexpected_keys) == (["dog[label].weight"], ["other"])
    assert module.weight.eq(1).all() and module.bias.eq(0).all()


@pytest.mark.parametrize("is_trained", [False, True])
@pytest.mark.parametrize("bias", [{}, {"dog[label].bias": torch.zeros(3)}])
def test_a_dict_that_does_not_fit_changes_nothing(is_trained, bias):
    module, target = declare()
    if is_trained:
        target.fit(SAMPLES)
    before = module.weight.clone()
    with pytest.raises(RuntimeError, match=r"dog\[label\].bias"):
        target.load_state_dict({"dog[label].weight": torch.zeros(2, 2)} | bias)
    assert module.weight.tolist() == before.tolist()


def test_a_callback_may_swap_the_weights_and_put_them_back(tmp_path):
    swapping, alone, kept = program(), program(), []

    def try_first_weights(epoch):
        kept.append(deepcopy(swapping.state_dict()))
        swapping.load_state_dict(kept[0])
        swapping.evaluate(SAMPLES)
        swapping.load_state_dict(kept[-1])

    history = swapping.fit(SAMPLES, out=tmp_path, on_epoch=try_first_weights)
    alone.fit(SAMPLES)
    assert all(map(torch.equal, swapping.parameters(), alone.parameters()))
    assert program().load(tmp_path).history == history


def test_the_dict_of_a_module_with_other_sizes_is_refused():
    _, wide = declare(lambda: nn.Sequential(nn.Linear(2, 5), nn.Linear(5, 2)))
    _, narrow = declare(lambda: nn.Sequential(nn.Linear(2, 3), nn.Linear(3, 2)))
    wide.fit(SAMPLES)
    before = deepcopy(narrow.state_dict())
    with pytest.raises(StateDictError, match="size mismatch"):
        narrow.load_state_dict(wide.state_dict())
    torch.testing.assert_close(narrow.state_dict(), before)


@pytest.mark.filterwarnings("ignore:Sparse")
def test_a_compressed_sparse_buffer_loads_before_and_after_training():
    def build(scale):
        module = nn.Linear(2, 2)
        module.register_buffer("edges", (scale * torch.eye(2)).to_sparse_csr())
        return module

    _, trained = declare(lambda: build(3))
    trained.fit(SAMPLES)
    module, other = declare(lambda: build(1))
    for _ in range(2):
        other.load_state_dict(trained.state_dict())
        assert torch.equal(module.edges.to_dense().cpu(), 3 * torch.eye(2))
