"""Files of arms and θ."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from sparse_bandit_envs import InputError, e_optimal_design
from support import make, saved

ARMS = [[1, 0.5, 0], [-2, 0.3, 4], [0.25, 7, 1.5]]
FRAME = pd.DataFrame(ARMS)
NAMED = FRAME.add_prefix("x")
THETA = [1.0, 0.0, -0.5]


def read(name, source, **arguments):
    env = make("Finite", **{name: source}, **arguments)
    env.reset(seed=0)
    return (env.theta if name == "theta" else env.problem.fixed_actions.arms).tolist()


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(index=False, header=False),
        NAMED.to_csv(index=False, sep=";", decimal=","),
        FRAME.to_csv(index=False, header=False, sep=";", decimal=","),
        FRAME.to_csv(index=False, header=False, sep=" ", decimal=","),
        "My arms\n\n  1 0.5 0 \n-2   3e-1 4\n.25 7 1.5\n",
        "# x y z\n" + FRAME.to_csv(index=False, header=False, sep=" "),
        "1\t0.5\t0\n-2\t\t0.3\t4\n0.25 \t7\t1.5\n",
        FRAME.to_csv(),
        "1.0D+00,5.0D-01,0.0D+00\n-2,0.3,4\n0.25,7,1.5\n",
        NAMED.set_axis(pd.MultiIndex.from_tuples([(0, 0), (0, 1), (1, 0)])).to_csv(),
        NAMED.set_axis(["a", "b", "c"]).to_csv() + "All,-0.75,7.8,5.5\n",
        ",,\n" + NAMED.to_csv(index=False) + ",,\n",
        NAMED.reset_index(names="Unnamed: 0").to_csv(),
        NAMED.set_axis(pd.date_range("2024-01-01", periods=3, name="day")).to_csv(),
        FRAME.rename_axis("arm").to_csv(),
        NAMED.set_axis([17, 4, 9]).rename_axis("item_id").to_csv(),
        NAMED.set_axis(["aspirin", "statin", "placebo"]).rename_axis("drug").to_csv(),
        NAMED.set_axis(["aspirin", "statin", "placebo"]).to_csv(index_label=False),
        '"V1" "V2" "V3"\n"1" 1 0.5 0\n"2" -2 0.3 4\n"3" 0.25 7 1.5\n',
        NAMED.to_csv(index=False).encode("utf-16"),
        gzip.compress(NAMED.to_csv(index=False).encode(), mtime=0),  # a time would change the test's id
    ],
)
def test_arms_as_people_save_them(tmp_path, text):
    assert read("arms", saved(tmp_path, text)) == ARMS


@pytest.mark.parametrize(
    "text",
    [
        "1,0,-0.5\n",
        "\ufeff1\r\n0\r\n−0.5\r\n",
        "My θ, fitted\n1\n0\n-0.5\n",
        "theta\n1\n\n0\n-0.5\n",
        "Results, 2024\n1,0,-0.5\n",
        "a;b;c\n1;0;-0,5\n",
        pd.Series(THETA).to_csv(),
        pd.Series(THETA, name="weight").rename_axis("j").to_csv(),
        pd.Series(THETA, ["age", "dose", "sex"]).to_csv(header=False),
        '"x"\n"1" 1\n"2" 0\n"3" -0.5\n',
    ],
)
def test_theta_as_people_save_it(tmp_path, text):
    assert read("theta", str(saved(tmp_path, text))) == THETA


@pytest.mark.parametrize(
    "rows", [[[1, 2], [3, 4]], [[1, 2, 3], [4, 5, 6]], [[1, 0], [0, 1]], [[1, 4, 9], [3, 2, 1], [0, 0, 4]]]
)
def test_whole_numbers_need_no_argument(tmp_path, rows):
    np.savetxt(tmp_path / "arms.csv", rows, fmt="%d", delimiter=",")
    assert read("arms", tmp_path / "arms.csv") == rows


@pytest.mark.parametrize(
    "names", [[0, 1, 2], [1, 2, 3], [2019, 2020, 2021], [2000, 2005, 2020], [672, 57, 9], [400.5, 401, 401.5]]
)
def test_a_first_row_that_could_be_either_needs_header(tmp_path, names):
    path = saved(tmp_path, FRAME.set_axis(names, axis=1).to_csv(index=False))
    with pytest.raises(InputError, match=r"header=False.*header=True"):
        read("arms", path)
    assert read("arms", path, header=True) == ARMS
    assert read("arms", path, header=False) == [names, *ARMS]


@pytest.mark.parametrize(
    ("name", "text", "message", "settled"),
    [
        ("theta", pd.Series(THETA).to_csv(index=False), "header=True", {"header": True}),
        ("theta", pd.DataFrame([THETA]).to_csv(index=False), "header=True", {"header": True}),
        ("theta", "1,0\n0,0\n-0,5\n", "decimal=','", {"decimal": ","}),
        ("theta", "theta\n1\n0,0\n-0,5\n", "decimal=','", {"decimal": ","}),
        ("arms", NAMED.rename_axis("item").to_csv(), "row_names=True", {"row_names": True}),
        ("arms", FRAME.to_csv(header=False), "row_names=True", {"row_names": True}),
        ("arms", NAMED.set_axis([2, 5, 7]).to_csv(index_label=False), "one cell short", {"header": True}),
    ],
)
def test_a_doubt_is_refused_with_the_argument_that_settles_it(tmp_path, name, text, message, settled):
    path = saved(tmp_path, text)
    with pytest.raises(InputError, match=message):
        read(name, path)
    assert read(name, path, **settled) == {"arms": ARMS, "theta": THETA}[name]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("arms", "1,0.5\n2,\n5,1\n", "line 2.*missing"),
        ("arms", "1,0.5\nnan,nan\n3,1\n", "line 2.*missing"),
        ("arms", "1,0.5\n2\n3,1\n", "line 2: 1 cells"),
        ("arms", "a,b\n1,red\n2,blue\n", "'red' is not a number"),
        ("arms", "a;b\n12;1\n2.201;0\n", "decimal="),
        ("arms", "item,a\n2,.5\n0,.1\n1,.7\n3,.2\n", "row_names="),
        ("arms", "1.2x,3,4,5\n.5,.1,.2,.4\n.3,.7,.9,.1\n", "header="),
        ("arms", "1.2x,3.1x\n.5,.1\n.3,.7\n", "header="),
        ("arms", "a,b\n1.2x,3.1x\n.5,.1\n.3,.7\n", "line 2.*'1.2x'"),
        ("arms", "a,b\n.5,.1\n,\n.3,.7\n", "line 3: the value is missing"),
        ("arms", "a,b\n,\n.5,.1\n.3,.7\n", "line 2: the value is missing"),
        ("arms", "a,b\n" + ".5,.25\n" * 6 + "3,1.5\n", "totals on line 8"),
        ("arms", "O.5,1\n0.5,2\n1.5,0\n", "header="),
        (
            "theta",
            pd.Series([np.nan, 1, 2], name="theta").to_csv(index=False),
            "line 2: the value is missing",
        ),
        ("theta", "My weights\n\n" + pd.Series(THETA).to_csv(index=False), "under a title"),
        ("theta", "1,,2\n", "missing"),
        ("theta", "about 0.5\n1\n2\n", "header="),
        ("theta", "theta\n0.5x\n1\n2\n", "'0.5x' is not a finite number"),
    ],
)
def test_no_entry_is_lost_in_silence(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, saved(tmp_path, text))


def test_a_known_dimension_shows_that_a_leading_zero_is_data(tmp_path):
    assert read("theta", saved(tmp_path, "0\n1\n0.5\n"), arms=ARMS) == [0, 1, 0.5]
    with pytest.raises(InputError, match="header=True"):
        read("theta", saved(tmp_path, pd.Series(THETA).to_csv(index=False)), d=3)


def test_each_file_may_have_a_header_argument_of_its_own(tmp_path):
    arms, theta = saved(tmp_path, FRAME.to_csv(index=False)), saved(tmp_path, "0\n1\n0.5\n", "theta.csv")
    assert read("theta", theta, arms=arms, header={"arms": True, "theta": False}) == [0, 1, 0.5]


def test_header_reaches_every_argument_that_takes_a_file(tmp_path):
    matrix = saved(tmp_path, FRAME.to_csv(index=False))
    assert make("PerArm", theta=matrix, header=True).action_space.n == 3
    vector = saved(tmp_path, "0\n0\n0\n1\n0\n", "vector.csv")
    env = make("Contextual", values=saved(tmp_path, "0\n0.5\n", "values.csv"), header=True)
    assert env.reset(seed=0) and env.theta.sum() == 0.5
    env = make("HardAlternative", d=4, s=2, epsilon=1, shuffle=False, x_tilde=vector, header=True)
    assert env.reset(seed=0) and env.theta.tolist() == [1, 0, 2, -1]


@given(
    arrays(np.float64, st.tuples(st.integers(1, 5), st.integers(1, 4)), elements=st.floats(-1e9, 1e9)),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), (" ", ".")]),
    st.booleans(),
    st.booleans(),
)
def test_whatever_pandas_writes_is_read_exactly_or_refused(tmp_path_factory, arms, marks, header, index):
    path = tmp_path_factory.mktemp("arms") / "arms.csv"
    index = index and marks[0] != " " and (header or len(arms) > 2)  # the rest leave no trace of an index
    pd.DataFrame(arms).to_csv(path, sep=marks[0], decimal=marks[1], header=header, index=index)
    if arms.shape[1] > 1 or marks[1] == ".":  # nor does one column of decimal commas differ from two columns
        try:
            assert read("arms", path) == arms.tolist()
        except InputError as refusal:
            assert any(f"{argument}=" in str(refusal) for argument in ("header", "row_names", "decimal"))
    assert read("arms", path, header=header, row_names=index, decimal=marks[1]) == arms.tolist()


def test_pandas_header_is_noticed_above_hundreds_of_columns(tmp_path):
    with pytest.raises(InputError, match="header=True"):
        read("arms", saved(tmp_path, pd.DataFrame(np.eye(3, 300, dtype=int)).to_csv(index=False)))


def test_thousands_of_columns(tmp_path):
    arms = np.random.default_rng(0).normal(size=(2, 5300))
    np.savetxt(tmp_path / "arms.txt", arms)
    assert read("arms", tmp_path / "arms.txt") == arms.tolist()


def test_arms_and_theta_in_other_formats(tmp_path):
    np.savez(tmp_path / "both.npz", arms=ARMS, theta=THETA)
    with pd.ExcelWriter(tmp_path / "both.xlsx") as book:
        NAMED.to_excel(book, sheet_name="Arms")
        pd.Series(THETA, name="θ").to_excel(book, sheet_name="Theta", index=False)
    for path in tmp_path.glob("both.*"):
        assert (read("arms", path), read("theta", path)) == (ARMS, THETA)
    NAMED.to_parquet(tmp_path / "arms.parquet")
    sparse.save_npz(tmp_path / "arms.npz", sparse.csr_array(ARMS))
    for source in [*tmp_path.glob("arms.*"), sparse.csr_array(ARMS), NAMED.convert_dtypes()]:
        assert read("arms", source) == ARMS
    indicators = pd.get_dummies(["a", "b"]).to_csv(index=False)
    assert read("arms", saved(tmp_path, indicators)) == [[1, 0], [0, 1]]


def test_npy_files_hold_numbers_and_never_pickles(tmp_path):
    np.save(tmp_path / "arms.npy", np.eye(3, dtype=int))
    assert make("Finite", arms=tmp_path / "arms.npy").action_space.n == 3
    np.save(tmp_path / "objects.npy", np.array([{}]), allow_pickle=True)
    np.savez(tmp_path / "objects.npz", np.array([{}]))
    for path in tmp_path.glob("objects.*"):
        with pytest.raises(InputError, match="Cannot read"):
            make("Finite", arms=path)


def test_theta_is_matched_to_the_arms_by_name(tmp_path):
    theta = pd.Series(THETA, NAMED.columns, name="weight").sort_values()
    theta.rename_axis("feature").to_frame().to_parquet(tmp_path / "theta.parquet")
    column, row = (
        saved(tmp_path, theta.to_csv(), "a.csv"),
        saved(tmp_path, theta.to_frame().T.to_csv(), "b.csv"),
    )
    for arms in (NAMED, saved(tmp_path, NAMED.to_csv(index=False))):
        for source in (theta, theta.rename(str.upper), column, row, tmp_path / "theta.parquet"):
            assert read("theta", source, arms=arms) == THETA
    assert read("theta", theta, arms=ARMS) == sorted(THETA)
    with pytest.raises(InputError, match="theta has 'x2' where arms has 'x0'"):
        read("theta", theta.rename({"x1": "age"}), arms=NAMED)


def test_a_covariance_is_matched_to_theta_by_name():
    covariance = pd.DataFrame([[4, 1], [1, 9]], ["b", "a"], ["b", "a"])
    env = make("Contextual", theta=pd.Series({"a": 1.0, "b": 0.0}), covariance=covariance)
    assert env.covariance.tolist() == [[9, 1], [1, 4]]


def test_the_design_takes_the_arguments_that_its_refusals_name(tmp_path):
    path = saved(tmp_path, FRAME.rename_axis("item").to_csv(sep=";", decimal=","))
    design = e_optimal_design(path, header=True, row_names=True, decimal=",")
    assert design.weights.tolist() == e_optimal_design(ARMS).weights.tolist()
