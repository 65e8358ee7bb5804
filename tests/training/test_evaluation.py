"""Scores, and the commands train, evaluate and compare."""

import json

import cv2
import numpy as np
import pytest
from sklearn import metrics

from engine import Recipe, SkinModel
from engine.training.compare import compare, split
from engine.training.evaluate import evaluate
from engine.training.pictures import Labelled, MaskedPictures
from engine.training.scores import Scores
from support import BLUE, SKIN, assert_refused, disc, painted, run_engine, table_in, write_image

TRUE = disc(30, 25, 15, (60, 80))


@pytest.fixture
def folders(tmp_path):
    rng = np.random.default_rng(0)
    for shift, name in enumerate(("=1+1", "a,b", "c", "d")):
        mask = np.roll(TRUE, 5 * shift, 1)
        write_image(tmp_path / f"images/{name}.png", (painted(mask) + rng.normal(0, 6, (60, 80, 3))).astype(np.uint8))
        write_image(tmp_path / f"masks/{name}.png", np.roll(mask, 1, 0).astype(np.uint8) * 255)
    return tmp_path / "images", tmp_path / "masks"


def test_scores_match_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.random(20_000) < 0.3
    probability = np.clip(rng.normal(0.35 + 0.3 * truth, 0.25), 0, 1).astype(np.float32)
    scores, found = Scores(0.55), probability > 0.55
    for half in (np.s_[:5000], np.s_[5000:]):
        scores.add(probability[half], np.stack([~truth[half], truth[half]]).astype(np.int64))
    fpr, tpr, _ = metrics.roc_curve(truth, probability)
    expected = {
        "tpr": metrics.recall_score(truth, found),
        "fpr": found[~truth].mean(),
        "precision": metrics.precision_score(truth, found),
        "f1": metrics.f1_score(truth, found),
        "iou": metrics.jaccard_score(truth, found),
        "auc": metrics.roc_auc_score(truth, probability),
        "fpr_at_tpr90": np.interp(0.9, tpr, fpr),
        "mse": metrics.mean_squared_error(truth, probability),
        "misclassified": (found != truth).sum(),
        "error_rate": (found != truth).mean(),
    }
    assert scores.values() == pytest.approx(expected, abs=1e-3)


def test_a_picture_with_no_skin_does_not_drag_the_mean():
    pictures = [Labelled("hand", painted(TRUE), TRUE), Labelled("wall", painted(TRUE & False), TRUE & False)]
    evaluation = evaluate(SkinModel.default(), pictures)
    assert np.isnan(evaluation.pictures["wall"]["tpr"])
    assert evaluation.means()["f1"] == 1


def test_compare_never_tests_on_what_it_trained_on():
    """Each picture's skin has a colour of its own, which a histogram knows only from that picture."""
    tones = [(250, 0, 0), (0, 250, 0), (250, 250, 0), (250, 0, 250)]
    pictures = [Labelled("", np.where(TRUE[..., None], tone, BLUE).astype(np.uint8), TRUE) for tone in tones]
    (trial,) = compare(pictures, [Recipe("histogram")], split(4, 2, seed=0))
    assert trial.scores.confusion.tolist() == [[4 * (~TRUE).sum(), 0], [4 * TRUE.sum(), 0]]


def test_compare_agrees_with_evaluate(folders):
    pictures, held_out = MaskedPictures(*folders), split(4, 2, seed=1)
    (trial,) = compare(pictures, [Recipe("ellipse")], held_out)
    parts = [evaluate(model, [pictures[at] for at in fold]) for model, fold in zip(trial.models, held_out, strict=True)]
    np.testing.assert_array_equal(trial.scores.confusion, sum(part.pooled.confusion for part in parts))
    assert trial.picture_f1 == pytest.approx([scores["f1"] for part in parts for scores in part.pictures.values()])


@pytest.mark.parametrize(
    "arguments",
    [
        "images masks --components bic",
        "images/c.png --rectangle 35,20,10,10 --kind network --space hsv --lightness --layers 3",
        "--patches skin --kind ellipse --space yiq",
        "--patches skin --background other --kind histogram --bins 16",
        "--table pixels.csv --channels bgr",
        "--kind rule --space ycbcr --bounds 77:127,133:173",
    ],
)
def test_train_from_each_source(folders, tmp_path, arguments):
    for name, color in (("skin", SKIN), ("other", BLUE)):
        write_image(tmp_path / name / "0.png", np.full((4, 4, 3), color, np.uint8))
    (tmp_path / "pixels.csv").write_text("120;150;205;1\n205;150;120;2\n")
    done = run_engine("train", *arguments.split(), "--out", "model.json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    np.testing.assert_array_equal(SkinModel.load(tmp_path / "model.json").classify(painted(TRUE)), TRUE)


def test_a_trained_model_is_used_by_run_and_never_replaced_unasked(folders, tmp_path):
    model = tmp_path / "blue.json"
    assert run_engine("train", *folders, "--skin", "black", "--kind", "gaussian", "--out", model).returncode == 0
    assert_refused(run_engine("train", *folders, "--out", model), "--overwrite")
    run_engine("run", folders[0] / "c.png", "--model", model, "--out", tmp_path / "out")
    assert cv2.imread(str(tmp_path / "out/masks/000000.png"), 0)[25, [5, 40]].tolist() == [255, 0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Give examples"),
        ("images", "MASKS"),
        ("images/c.png --rectangle 1,2,3", "120,80,40,40"),
        ("images masks --components many", "components"),
        ("--patches images", "not skin"),
    ],
)
def test_a_mistake_in_training_gives_one_message(folders, tmp_path, arguments, cause):
    assert_refused(run_engine("train", *arguments.split(), "--out", "model.json", cwd=tmp_path), cause)


def test_evaluate_writes_scores_and_error_maps_and_loses_nothing(folders, tmp_path):
    out = tmp_path / "out"
    assert "auc" in run_engine("evaluate", *folders, "--out", out).stdout
    rows = table_in(out / "scores.csv")
    assert [row["image"] for row in rows] == ["'=1+1.png", "a,b.png", "c.png", "d.png", "mean", "pooled"]
    errors = cv2.imread(str(out / "errors/c.png.png"))
    assert (np.ptp(errors, axis=2) > 0).sum() == int(rows[2]["misclassified"]) > 0
    (out / "errors/mine.png").write_text("mine")
    assert_refused(run_engine("evaluate", *folders, "--out", out), "--overwrite")
    (folders[0] / "d.png").write_text("damaged")
    assert_refused(run_engine("evaluate", *folders, "--out", out, "--overwrite"), "d.png")
    assert table_in(out / "scores.csv") == rows
    (folders[0] / "d.png").unlink()
    assert run_engine("evaluate", *folders, "--out", out, "--overwrite").returncode == 0
    assert sorted(path.name for path in out.glob("errors/*"))[-2:] == ["c.png.png", "mine.png"]


def test_compare_writes_every_pair_and_its_plots(folders, tmp_path):
    done = run_engine("compare", *folders, "--out", tmp_path / "out", "--folds", 2)
    assert done.returncode == 0, done.stderr
    rows = table_in(tmp_path / "out/results.csv")
    assert list(rows[0])[:2] == ["model", "space"]
    assert len({(row["model"], row["space"]) for row in rows}) == len(rows) >= 40
    assert np.median([float(row["auc"]) for row in rows]) > 0.95
    assert all(cv2.imread(str(tmp_path / "out" / name)).std() > 10 for name in ("roc.png", "densities_lab.png"))
    held_out = json.loads((tmp_path / "out/report.json").read_text())["settings"]["held_out"]
    assert sorted(name for fold in held_out for name in fold) == sorted(path.name for path in folders[0].iterdir())
