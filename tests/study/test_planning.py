from sklearn.decomposition import PCA
from support.studies import tiny

from qrcaudit.study.file.load import load_study
from qrcaudit.study.planning import make_plan


def planned(**changes):
    return make_plan(load_study(tiny(**changes)))


def test_cells_share_their_baselines_and_controls():
    plan, work = planned(quantum={"grid": {"g": [0.5, 2], "time": [0.3, 1]}})
    assert [cell.label for cell in plan.cells][:2] == ["g=0.5, time=0.3", "g=0.5, time=1.0"]
    assert len(work.tasks) == 3 * (4 + 4 + 4)  # the product state has the cell's couplings


def test_a_task_does_not_depend_on_its_place_in_the_grid():
    small = planned(quantum={"params": {"noise": 0}})[1]
    large = planned(replicates=4, quantum={"grid": {"noise": [0.1, 0.0]}})[1]
    assert small.tasks.keys() < large.tasks.keys()
    assert not small.tasks.keys() & planned(seed=1)[1].tasks.keys()


def test_the_control_tunes_what_the_reservoir_fixes():
    plan, _ = planned(quantum={"params": {"time": 2.0, "input_scale": 0.4, "shots": 64}})
    control = plan.cells[0].arm("non-entangling").model
    assert control.params == {"g": 0.0, "shots": 64}
    assert control.tune.keys() == {"time", "input_scale"}


def test_label_driven_selection_is_given_to_the_baselines_too():
    params = {"observables": "weight-2", "measurements": 8}
    plan, _ = planned(quantum={"params": params, "grid": {"selection": ["canonical", "aligned"]}})
    canonical, aligned = (cell.arm("random-features").model for cell in plan.cells)
    assert (canonical.params["width"], canonical.readout.keep) == (8, None)
    assert (aligned.params["width"], aligned.readout.keep) == (66, 8)


def test_the_standard_set_holds_what_applies():
    def claims(model):
        plan, _ = planned(quantum={"model": model}, baselines=None)
        return {arm.name: arm.claim for arm in plan.cells[0].baselines}

    ising, rydberg, foreign = claims("ising"), claims("rydberg"), claims(PCA(3))
    assert len(set(ising.values())) == 5
    assert {"mps-2", "encoding-only"} <= ising.keys() - rydberg.keys()
    assert set(foreign.values()) == {"linear", "matched", "practical"}


def test_editing_a_users_model_renames_its_tasks(tmp_path):
    module = tmp_path / "edited_model.py"
    study = tmp_path / "study.toml"
    study.write_text('[data]\n[baselines]\nmine = { model = "edited_model:Model" }\n')
    keys = []
    for comment in ("one", "two"):
        module.write_text(f"from sklearn.svm import SVC as Model  # {comment}\n")
        keys.append(make_plan(load_study(study))[0].cells[0].arm("mine").keys)
    assert not set(keys[0]) & set(keys[1])
