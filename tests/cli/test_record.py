"""`maa record`. The route across the firm lake is read off Gymnasium's 4x4 map."""

from math_ai_agents.worlds.logs import load_log


def test_it_records_a_policy_and_never_overwrites(run_maa, tmp_path):
    policy, out = tmp_path / "policy.json", tmp_path / "log.parquet"
    policy.write_text('{"0": 1, "4": 1, "8": 2, "9": 1, "13": 2, "14": 2}')
    command = ["record", "FrozenLake-v1", "--episodes", 3, "--out", out, "--policy", policy]
    command += ["--options", '{"is_slippery": false}']
    status, printed, _ = run_maa(*command)
    assert (status, load_log(out).n_steps, load_log(out).n_episodes) == (0, 18, 3) and str(
        out
    ) in printed
    assert load_log(out).states == (0, 4, 8, 9, 13, 14, 15)

    before = out.read_bytes()
    status, printed, error = run_maa(*command)
    assert (status, printed, out.read_bytes()) == (2, "", before)
    assert "already exists" in error
