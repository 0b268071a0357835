"""Keeping, renaming and merging clusters, and never losing them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from playwright.sync_api import expect

import naive
from browsing import POINTS, Explorer
from valleys import extract


@pytest.fixture
def scattered(ordering):
    """Cluster 1 lies in three spans, with noise and cluster 2 between them."""
    return extract.ranges(ordering, [(0, 90), [(100, 200), (400, 450), (700, 720)], (250, 380)])


def named(explorer, name):
    return np.array(explorer.names()) == name


def between(ordering, start, stop):
    return (start <= ordering.positions) & (ordering.positions < stop)


def test_a_kept_cluster_is_its_highlighted_rows_and_the_plot_zooms_to_all(explorer, scattered):
    explorer.show(scattered)

    explorer.row(1).click()

    explorer.painted()
    ticks = [*map(int, explorer.page.locator("#bars .ticks.x span").all_text_contents())]
    assert min(ticks) <= 100 and max(ticks) >= 720
    explorer.keep("Ohio")
    assert_array_equal(named(explorer, "Ohio"), scattered.labels == 1)
    exec(explorer.code()[0], names := {"X": POINTS})
    assert_array_equal(names["labels"], np.where(scattered.labels == 1, 0, -1))
    assert names["names"] == {0: "Ohio"}


@pytest.mark.parametrize("finish", ["Enter", "Tab", "Keep"])
@pytest.mark.parametrize(("field", "span"), [("to", (620, 850)), ("from", (500, 880))])
def test_a_kept_cluster_follows_its_ends(explorer, ordering, finish, field, span):
    explorer.show(ordering)
    explorer.select(620, 880)
    explorer.keep("Boston")
    explorer.row(0).click()

    explorer.page.locator(f"#{field}").select_text()
    explorer.page.keyboard.type(str(span[field == "to"]))
    explorer.page.click("#keep") if finish == "Keep" else explorer.page.keyboard.press(finish)

    assert_array_equal(named(explorer, "Boston"), between(ordering, *span))
    assert explorer.page.text_content("#clusters") == "1 cluster"
    explorer.page.click("#undo")
    assert_array_equal(named(explorer, "Boston"), between(ordering, 620, 880))


def test_points_picked_on_the_map_are_kept(explorer):
    grid = np.argwhere(np.ones((6, 6)))
    explorer.show(naive.optics(grid, 3))
    explorer.page.locator("#points").get_by_text("Select", exact=True).click()

    explorer.drag(explorer.place("points", 0.01, 0.01), explorer.place("points", 0.5, 0.5))
    explorer.page.keyboard.down("Control")
    explorer.drag(explorer.place("points", 0.99, 0.99), explorer.place("points", 0.5, 0.5))
    explorer.page.keyboard.up("Control")
    explorer.keep("corners")

    assert_array_equal(named(explorer, "corners"), (grid < 3).sum(axis=1) != 1)


def test_clusters_are_renamed_and_merged_among_the_others(explorer, scattered):
    explorer.show(scattered)
    page, labels = explorer.page, scattered.labels

    explorer.row(2).click()
    page.fill("#name", "middle")
    page.get_by_role("button", name="Rename").click()

    assert_array_equal(explorer.labels(), labels)
    assert_array_equal(named(explorer, "middle"), labels == 2)
    explorer.row(0).click()
    explorer.row(1).get_by_role("checkbox").click()
    page.get_by_role("button", name="Merge").click()
    page.select_option("#method", label="Automatic")
    page.select_option("#method", label="Ranges (edited)")
    merged = np.array([0, 0, 2, -1])[labels]
    assert_array_equal(explorer.labels(), merged)
    assert_array_equal(np.array(explorer.names()), np.where(labels == 2, "middle", ""))
    exec(explorer.code()[0], names := {"X": POINTS})
    assert_array_equal(names["labels"], merged)
    page.click("#revert")
    assert_array_equal(explorer.labels(), labels)


def test_enter_renames_one_cluster_and_merges_several_and_neither_lingers(explorer, scattered):
    explorer.show(scattered)
    page, labels = explorer.page, scattered.labels
    explorer.row(0).click()
    page.fill("#name", "meant for the first")
    explorer.row(1).click()
    assert page.input_value("#name") == ""

    explorer.enter("Ohio")

    assert explorer.focused("[data-label='1']")
    assert_array_equal(explorer.labels(), labels)
    explorer.tick(2)
    page.fill("#name", "ends")
    explorer.tick(0)
    page.press("#name", "Enter")
    assert explorer.focused("[data-label='0']")
    assert_array_equal(explorer.labels(), np.array([0, 1, 0, -1])[labels])
    assert_array_equal(explorer.names(), np.array(["ends", "Ohio", "ends", ""])[labels])


@pytest.mark.parametrize("way", ["From", "Keep"])
def test_kept_clusters_lose_rows_only_if_the_user_agrees(explorer, ordering, way):
    explorer.show(ordering)
    page, sizes = explorer.page, explorer.page.locator("#table .size")
    for name, span in {"a": (0, 300), "b": (350, 550), "c": (600, 700)}.items():
        explorer.select(*span)
        explorer.enter(name)

    def reach_over(answer):
        if way == "From":
            explorer.row(2).click()
            page.fill("#from", "200")
            page.press("#from", "Enter")
        else:
            explorer.select(200, 600)
            explorer.enter("d")
        assert explorer.texts("#losers li") == [
            "100 rows in “a”, which would keep 200",
            "200 rows in “b”, which would be gone",
        ]
        page.keyboard.press(answer) if answer != "#move" else page.click(answer)

    reach_over("Escape")
    expect(sizes).to_have_text(["300", "200", "100"])
    reach_over("Enter")
    expect(sizes).to_have_text(["300", "200", *{"From": ["200"], "Keep": ["100", "100"]}[way]])
    page.click("#undo")
    told = {"From": "Changed “c” to 200 rows.", "Keep": "Kept 100 rows as “d” in My own clusters."}
    expect(page.locator("#notice-text")).to_have_text(f"Undone: {told[way]}")
    reach_over("#move")
    expect(sizes).to_have_text({"From": ["500", "200"], "Keep": ["400", "200", "100"]}[way])


def test_names_are_on_show_after_a_visit_to_another_page_of_the_same_rows(explorer, scattered):
    explorer.show(scattered)
    explorer.row(1).click()
    explorer.enter("Ohio")
    explorer.type_height(2)

    explorer.show(extract.xi(scattered.ordering))
    assert "as you left them" not in explorer.page.text_content("#notice")
    explorer.select(0, 50)
    explorer.keep("elsewhere")
    explorer.show(scattered)

    expect(explorer.page.locator("#notice")).to_contain_text("as you left them")
    assert_array_equal(named(explorer, "Ohio"), scattered.labels == 1)
    explorer.show(extract.stable(scattered.ordering))
    expect(explorer.page.locator("#notice")).to_contain_text("Method menu: “My own clusters”")


def test_an_edited_cut_can_be_found_again_after_the_line_has_moved(explorer, ordering):
    explorer.show(clusters := extract.threshold(ordering, eps=0.5))
    explorer.row(1).click()
    explorer.page.fill("#name", "second")
    explorer.page.click("#amend")

    explorer.type_height(2)
    explorer.page.select_option("#method", label="Threshold at 0.5 (edited)")

    assert_array_equal(named(explorer, "second"), clusters.labels == 1)


def test_work_survives_a_reload_and_a_new_page_but_stays_with_its_data(explorer, scattered):
    explorer.show(scattered)
    explorer.row(1).click()
    explorer.keep("Ohio")

    explorer.page.reload()

    expect(explorer.page.locator("#notice")).to_contain_text("are back")
    assert_array_equal(named(explorer, "Ohio"), scattered.labels == 1)
    explorer.show(other := extract.xi(scattered.ordering))
    assert_array_equal(explorer.labels(), other.labels)
    explorer.page.select_option("#method", label="My own clusters")
    assert_array_equal(named(explorer, "Ohio"), scattered.labels == 1)
    explorer.show(naive.optics(POINTS[:200], 5))
    explorer.page.select_option("#method", label="My own clusters")
    assert explorer.page.text_content("#clusters") == "0 clusters"


def test_two_tabs_do_not_write_over_each_others_work(explorer, ordering):
    explorer.show(ordering)
    (other := Explorer(explorer.page.context.new_page())).open()
    other.page.select_option("#method", label="My own clusters")

    for tab, start in (explorer, 0), (other, 100):
        tab.select(start, start + 50)
        tab.keep(f"from {start}")
        expect(other.page.locator("#table")).to_contain_text(f"from {start}")

    expect(explorer.page.locator("#table .given")).to_have_text(["from 0", "from 100"])


def test_where_nothing_can_be_stored_the_page_says_so_and_asks_before_closing(explorer, ordering):
    explorer.page.add_init_script("Storage.prototype.setItem = () => { throw new Error(); }")
    explorer.show(ordering)

    explorer.select(10, 90)
    explorer.page.click("#keep")

    expect(explorer.page.locator("#notice")).to_contain_text("cannot save your work")
    with explorer.page.expect_event("dialog") as asked:
        explorer.page.evaluate("setTimeout(() => location.reload())")
    asked.value.dismiss()
    assert asked.value.type == "beforeunload"
    assert explorer.page.text_content("#clusters") == "1 cluster"


def test_a_double_click_removes_one_cluster_keeps_the_focus_and_can_be_undone(explorer, ordering):
    explorer.show(ordering)
    page, given = explorer.page, explorer.page.locator("#table .given")
    for name, span in {"a": (0, 300), "b": (300, 500), "c": (500, 600)}.items():
        explorer.select(*span)
        explorer.keep(name)

    page.get_by_label("Remove this cluster").first.dblclick()

    expect(given).to_have_text(["b", "c"])
    assert explorer.focused("#table tbody *")
    page.keyboard.press("Delete")
    expect(given).to_have_text(["c"])
    page.click("#notice-undo")
    page.keyboard.press("Control+z")
    expect(given).to_have_text(["a", "b", "c"])
    page.click("#redo")
    expect(given).to_have_text(["b", "c"])


def test_a_disabled_keep_gives_its_reason(explorer, ordering):
    explorer.show(ordering)
    keep = explorer.page.get_by_role("button", name="Keep as cluster")

    expect(keep).to_be_disabled()
    assert "Click a cluster, drag across" in explorer.page.inner_text("#hint")
    explorer.select(90, 10)
    expect(keep).to_be_disabled()
    expect(keep).to_have_accessible_description("Nothing to keep: From must be less than To.")


def test_the_code_can_be_copied(explorer, ordering):
    explorer.page.context.grant_permissions(["clipboard-read"])
    explorer.show(ordering)
    explorer.page.click("#show-code")

    for part in "python", "command":
        explorer.page.click(f"[data-copy={part}]")

        copied = explorer.page.evaluate("navigator.clipboard.readText()")
        assert copied == explorer.page.text_content(f"#{part}")
