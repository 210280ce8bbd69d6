import json

from analysis.synthetic_runs import write_run, write_sweep
from playwright.sync_api import expect

from rlexp.analysis.report import report

expect.set_options(timeout=90_000)


def drawn(page):
    page.wait_for_selector("body[aria-busy=false]")


def lines(page):
    return page.locator("#chart-curves .mark-line path")


def test_charts_draw_offline_and_follow_the_controls(tmp_path, page):
    write_sweep(tmp_path, {"samples_per_update": [], "num_envs": []})
    for batch in (512, 1024):
        for envs in (1, 4, 16):
            for seed in range(5):
                returns = (seed, 100 - envs - seed, 100 - envs + seed)
                settings = {"samples_per_update": batch, "num_envs": envs, "seed": seed}
                write_run(tmp_path / f"{batch}-{envs}-{seed}", returns=returns, **settings)
    write_run(tmp_path / "broke", seed=5, summary={"status": "failed", "error": "env died"})
    page.goto((report([tmp_path], target=90) / "index.html").as_uri())
    drawn(page)
    for name in ("grid_seconds_to_target", "along", "across", "head_to_head", "tradeoff", "time"):
        assert page.locator(f"#chart-{name} svg.marks").count() == 1
    expect(page.locator("#findings")).to_contain_text("N=1 beats N=16")
    grid = page.locator("#chart-grid_samples_to_target")
    expect(grid).to_contain_text("never")
    expect(grid).to_contain_text("T=32 · 0/5")
    expect(grid).to_contain_text("T=128 · 5/6")

    page.locator("#chart-grid_eval_return .mark-rect path").first.hover(position={"x": 25, "y": 25})
    expect(page.locator("#vg-tooltip-element")).to_contain_text("N=1, B=512, T=512")

    curves = page.locator("#chart-curves")
    assert lines(page).count() == 6 + 1  # the cells, and the failed run
    page.select_option("[data-choice=axis]", "gradient_steps")
    page.select_option("[data-choice=metric]", "episode/return")
    page.select_option("[data-choice=group]", "samples_per_update")
    page.select_option("[data-choice=measure]", "steps_per_second")
    page.get_by_role("group", name="N").get_by_role("button", name="4").click()
    drawn(page)
    for text in ("Gradient steps", "Training episode return", "N=16"):
        expect(curves.locator("svg.marks")).to_contain_text(text)
    assert lines(page).count() == 4
    expect(page.locator("#chart-along h3")).to_have_text("Speed against B")
    assert page.locator("#runs tbody tr").count() == 20

    page.get_by_role("group", name="N").get_by_role("button", name="4").click()
    header = page.locator("#runs th", has_text="final return").get_by_role("button")
    for first in ("1024-16-0", "1024-1-4"):
        header.click()
        expect(page.locator("#runs tbody td").first).to_have_text(first)
    expect(page.locator("#runs tbody tr").last).to_contain_text("env died")

    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("document.querySelector('#chart-curves svg.marks').clientWidth < 390")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_users_text_stays_text_in_the_page(tmp_path, page):
    text = "</script><b id=x>'\"\\ datum.value {{7*7}}"
    for name in ("a", "b"):
        settings = {"env__id": text, f"env__kwargs__{text}": text + name}
        metrics = write_run(tmp_path / name, **settings) / "metrics.jsonl"
        metrics.write_text(metrics.read_text().replace('"episode/return"', json.dumps(text)))
    write_run(
        tmp_path / "<i id=x>", seed=1, summary={"status": "failed", "error": text}, **settings
    )
    page.goto((report([tmp_path]) / "index.html").as_uri())
    page.select_option("[data-choice=metric]", text)
    drawn(page)
    expect(page.locator("#chart-curves svg.marks")).to_contain_text(text)
    expect(page.locator("#runs")).to_contain_text(text)
    page.locator("#chart-grid_eval_return .mark-rect path").first.hover(position={"x": 25, "y": 25})
    expect(page.locator("#vg-tooltip-element")).to_contain_text(text)
    assert page.locator("#x").count() == 0


def test_a_live_runs_curve_appears_and_grows(tmp_path, page, serve):
    (tmp_path / "sweep").mkdir()
    page.goto(serve(tmp_path / "sweep").url)
    expect(page.locator("h1")).to_have_text("No runs yet")

    run = write_run(tmp_path / "run", returns=[1, 2, 3, 4], summary={"status": "running"})
    whole = (run / "metrics.jsonl").read_text()
    (run / "metrics.jsonl").write_text("".join(whole.splitlines(keepends=True)[:4]) + '{"env_')
    run = run.rename(tmp_path / "sweep" / "run")
    points = page.locator("#chart-curves .mark-symbol.role-mark path")
    expect(points).to_have_count(2)
    assert "half-written" not in page.locator("#notes").text_content()
    page.select_option("[data-choice=axis]", "train_seconds")
    (run / "metrics.jsonl").write_text(whole)
    expect(points).to_have_count(4)
    expect(page.locator("#chart-curves svg.marks")).to_contain_text("Training time (s)")
