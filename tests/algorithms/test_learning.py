import numpy as np
import pytest
import torch
from sklearn import metrics as reference

from algorithms.networks import dense_net, ogru
from algorithms.networks.rivals import CLASSIFIERS
from algorithms.optimizers.registry import OPTIMIZERS
from algorithms.optimizers.search import Search
from algorithms.optimizers.selection import SubsetCost, to_bits
from algorithms.progress import SILENT
from algorithms.training import metrics
from algorithms.training.samples import Sample, split_by_patient


def search(name, cost, dimensions, seed=0):
    OPTIMIZERS[name](run := Search(cost, dimensions, budget=2000, seed=seed))
    return run


def shifted_sphere(positions):
    return np.square(positions - np.linspace(0.15, 0.9, positions.shape[1])).sum(1)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_an_optimizer_spends_its_budget_exactly_and_repeats_from_its_seed(name):
    sizes = []
    first = search(name, lambda positions: sizes.append(len(positions)) or shifted_sphere(positions), 5)
    assert sum(sizes) == 2000
    assert np.array_equal(first.best, search(name, shifted_sphere, 5).best)
    assert first.best_cost == shifted_sphere(first.best[None])[0] == min(cost for _, cost in first.history)


def test_cuckoo_search_beats_random_search_away_from_zero():
    assert (
        search("cuckoo", shifted_sphere, 20).best_cost < search("random", shifted_sphere, 20).best_cost / 20
    )


def test_cuckoo_search_finds_planted_features():
    random = np.random.default_rng(0)
    labels, features = random.integers(2, size=1200).astype(float), random.normal(size=(1200, 200))
    features[:, :15] += 0.5 * labels[:, None]
    cost = SubsetCost(features, labels, np.arange(1200) >= 200, torch.device("cpu"))
    found = search("cuckoo", cost, 200)
    assert to_bits(found.best)[:15].sum() >= 14
    assert found.best_cost < search("random", cost, 200).best_cost < cost(np.ones((1, 200)))[0]


def test_the_ogru_learns_a_sign_at_any_step_and_ignores_unknown_labels():
    torch.manual_seed(0)
    sequences, truth = torch.randn(600, 6, 4), (torch.arange(600) % 2).float()
    sequences[torch.arange(600), torch.randint(6, (600,)), 0] += 5 * truth
    labels = torch.stack([truth, torch.where(truth > 0, 1.0, torch.nan)], 1)
    network = ogru.OGRU(6, 4, 2)
    ogru.fit(network, sequences[:400], labels[:400], torch.ones(2), 30, SILENT)
    found = network(sequences[400:]).sigmoid().detach().numpy()
    assert metrics.auc(truth[400:].numpy(), found[:, 0]) > 0.97
    assert found[:, 1].min() > 0.9


def test_scores_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=300).astype(float)
    scores = (truth * 0.3 + random.random(300)).round(1)
    found = metrics.class_scores(np.append(truth, np.nan), np.append(scores, 1), np.arange(301) // 3, 0.6)
    assert found["mcc"] == pytest.approx(reference.matthews_corrcoef(truth, scores >= 0.6))
    assert found["f_measure"] == pytest.approx(reference.f1_score(truth, scores >= 0.6))
    assert found["specificity"] == pytest.approx(reference.recall_score(truth, scores >= 0.6, pos_label=0))
    assert np.mean(found["auc_interval"]) == pytest.approx(found["auc"], abs=0.01)


def test_the_interval_counts_patients_and_not_slices():
    random = np.random.default_rng(0)
    truth = np.arange(40) % 2.0
    scores = truth * 0.3 + random.random(40)
    once = metrics.resampled_auc(truth, scores, np.arange(40))
    assert metrics.resampled_auc(
        truth.repeat(30), scores.repeat(30), np.arange(40).repeat(30)
    ) == pytest.approx(once)


def test_a_split_keeps_patients_whole_and_shares_out_the_positives():
    samples = [Sample(str(n), "set", str(n // 5), None, None, np.zeros(1), None) for n in range(150)]
    positive = np.arange(150) < 30
    parts = split_by_patient(samples, positive, 3, seed=4)
    assert (np.ptp(parts.reshape(30, 5), axis=1) == 0).all()
    assert np.bincount(parts[positive]).tolist() == [10, 10, 10]


@pytest.mark.parametrize("name", sorted(OPTIMIZERS.keys() - {"random", "sooty-tern"}))
def test_an_optimizer_beats_random_search_away_from_zero(name):
    assert search(name, shifted_sphere, 20).best_cost < search("random", shifted_sphere, 20).best_cost / 2


def test_the_sooty_tern_as_printed_shines_only_at_zero():
    assert search("sooty-tern", lambda positions: np.square(positions).sum(1), 20).best_cost < 1e-9
    assert search("sooty-tern", shifted_sphere, 20).best_cost > search("random", shifted_sphere, 20).best_cost


def test_selection_for_several_classes_finds_each_one_s_features():
    random = np.random.default_rng(0)
    labels, features = np.eye(3)[random.integers(3, size=1500)], random.normal(size=(1500, 90))
    features[:, :12] += 0.7 * labels.repeat(4, 1)
    labels[::5, 0] = np.nan
    found = search(
        "sooty-tern-repaired", SubsetCost(features, labels, np.arange(1500) >= 300, torch.device("cpu")), 90
    )
    assert to_bits(found.best)[:12].all()


def test_the_dense_net_s_new_blocks_start_as_near_identities():
    maps = torch.randn(2, 32, 5, 5)
    assert torch.allclose(dense_net.SelfCalibrated(32)(maps), maps, atol=1e-6)
    assert torch.allclose(dense_net.SqueezeExcitation(32)(maps), maps, rtol=0.05)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_each_rival_classifier_finds_a_mark_in_any_cell(name):
    torch.manual_seed(0)
    sequences, truth = torch.randn(900, 4, 6), (torch.arange(900) % 2).float()
    sequences[torch.arange(900), torch.randint(4, (900,)), :3] += 3 * truth[:, None]
    network = CLASSIFIERS[name](4, 6, 1)
    ogru.fit(network, sequences[:700], truth[:700, None], torch.ones(1), 40, SILENT)
    assert metrics.auc(truth[700:].numpy(), network(sequences[700:]).detach().numpy()[:, 0]) > 0.95
