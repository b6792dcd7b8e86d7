import math

import pytest
from pydantic import ValidationError

from prudent.core.game import BANKING, BANKING_PAYOFFS, Game
from prudent.errors import from_validation

ROW = {"yes": 1, "no": -2}


def kinds(count=1, **counts):
    return [{"weight": 1, "counts": counts or {"yes": 1, "no": 1}}] * count


def refusal(**game):
    with pytest.raises(ValidationError) as caught:
        Game(**{"payoffs": {"a": ROW}, **game})
    return str(from_validation(caught.value))


def test_only_the_payoffs_are_required():
    game = Game(payoffs=BANKING_PAYOFFS)
    assert game.model.model_dump() == {
        "kind": "logloss",
        "decay": 0.9,
        "prior": "uniform",
        "prior_strength": 1,
    }
    assert (game.limit, game.decision_days, game.hostile) == (300, 30, "cheat")


def test_the_usual_limit_is_three_times_the_largest_loss():
    assert Game(payoffs={"a": {"yes": 1, "no": -0.1}}).limit == 0.3
    assert Game(payoffs={"a": {"yes": 1, "no": 2}}).limit == 0
    assert Game(payoffs={"a": ROW}, loss_limit="off").limit == math.inf


def test_a_tie_for_the_hostile_response_goes_by_name():
    assert Game(payoffs={"a": {"Steal": -5, "lie": -5, "pay": 1}}).hostile == "lie"


def test_a_game_survives_json():
    assert Game.model_validate_json(BANKING.model_dump_json()) == BANKING


def test_a_models_names_match_whatever_their_case():
    track = {"newcomers": kinds(YES=2, No=1)}
    model = Game(payoffs={"a": ROW}, model={"kind": "adaptive", "after": {" Yes ": track}}).model
    assert model.after["yes"].newcomers[0].counts == {"no": 1, "yes": 2}


@pytest.mark.parametrize(
    ("payoffs", "cause"),
    [
        ({}, "at least 1"),
        ({"a": {"yes": 1}}, "at least 2"),
        ({"a": ROW, "b": {"yes": 1, "maybe": 0}}, "Offer 'b' lists yes, maybe"),
        ({"a": ROW, "A ": ROW}, "differ only in case"),
        ({"a": {**ROW, "YES": 1}}, "differ only in case"),
        ({"a": {**ROW, "no": math.nan}}, "finite"),
        ({"a": {**ROW, "no": -1.1e12}}, "payoffs.a.no"),
        ({"a": {**ROW, "no": "1"}}, "valid number"),
        ({"a": {**ROW, "no": True}}, "valid number"),
        ({"a\0": ROW}, "control character"),
        ({str(i): ROW for i in range(65)}, "at most 64"),
        ({"a": {str(i): 0 for i in range(65)}}, "at most 64"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(payoffs, cause):
    assert cause in refusal(payoffs=payoffs)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ({"decay": 0.5}, "'logloss', 'wang', 'fixed' or 'adaptive'"),
        ({"kind": "magic"}, "'logloss', 'wang', 'fixed', 'adaptive'"),
        ({"kind": "logloss", "decay": 1.1}, "decay"),
        ({"kind": "logloss", "decai": 1}, "decai: Unknown field"),
        ({"kind": "logloss", "prior": {"yes": 1, "no": 0}}, "a weight from 1e-12"),
        ({"kind": "logloss", "prior": {"yes": 1}}, "model.prior lists yes"),
        ({"kind": "wang", "prior_strength": 0}, "prior_strength"),
        ({"kind": "fixed"}, "confidence: Field required"),
        ({"kind": "adaptive", "hazard": 1}, "hazard"),
        ({"kind": "adaptive", "newcomers": []}, "at least 1"),
        ({"kind": "adaptive", "changed": kinds(17)}, "at most 16"),
        ({"kind": "adaptive", "changed": kinds(yes=1, no=0)}, "counts.no"),
        ({"kind": "adaptive", "changed": kinds(yes=1, nope=1)}, "model.changed[0].counts lists yes, nope"),
        ({"kind": "adaptive", "after": {"maybe": {}}}, "model.after lists maybe"),
        ({"kind": "adaptive", "after": {"yes": {}, "YES": {}}}, "differ only in case"),
        ({"kind": "adaptive", "after": {"yes": {}, "yes ": {}}}, "differ only in case"),
        ({"kind": "adaptive", "changed": kinds(**{"yes": 1, "yes ": 2, "no": 1})}, "differ only in case"),
        ({"kind": "adaptive", "after": {"yes": {"after": {}}}}, "Unknown field"),
        ({"kind": "adaptive", "after": {"yes": {"changed": kinds(yes=1)}}}, "model.after.yes.changed[0]"),
    ],
)
def test_a_bad_model_is_refused_with_its_cause(model, cause):
    assert cause in refusal(model=model)


@pytest.mark.parametrize("setting", [{"loss_limit": -1}, {"loss_limit": "none"}, {"decision_days": 0}])
def test_a_bad_setting_is_refused_by_name(setting):
    assert next(iter(setting)) in refusal(**setting)
