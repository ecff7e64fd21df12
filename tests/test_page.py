"""The page in a real browser, worked by clicks and keys, and held against the command line.

After each test the console must be free of errors, and no request may have left loopback.
"""

import itertools
import json
import re
import zipfile
from contextlib import ExitStack

import pytest
from browser import firefox
from exploring import WITH_BODY, explore, many_nodes, needs_page, node, pipeline, source
from harness import headrace, read_files, write_files
from selenium.webdriver.common.keys import Keys

# All in one process of xdist, so that the browser starts once.
pytestmark = [needs_page, pytest.mark.xdist_group("browser")]

KEEPS, DROPS, ADDS, NONE = "Keeps the order", "Drops the order", "Adds an order", "No order"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("downloads")) as page:
        yield page


@pytest.fixture(scope="module")
def playground_server():
    with explore() as server:
        yield server


def fields(planned):
    return [key["field"] for key in planned["order"]]


class Playground:
    """It starts as sales sorted by department and day, a filter, and totals by department."""

    def __init__(self, page, folder):
        self.page = page
        self.folder = folder

    def set(self, card, setting, *options):
        for option in options:
            self.page.click(option, f"[data-node={card}] [data-setting='{setting}']")

    def add(self, *types):
        for kind in types:
            self.page.click(f"Add {kind}")

    def emit_to(self, field):
        self.set("transform_1", "Statement", "emit")
        self.set("transform_1", "Emit to", field)

    def command(self, *words):
        (self.folder / "pipeline.yaml").write_text(self.page.yaml())
        return headrace(*words, "pipeline.yaml", cwd=self.folder)

    def agreed(self):
        """The nodes of `explain --format json`, having checked that the page says the same."""
        done = self.command("explain", "--format", "json")
        assert done.returncode == 0, done.stderr
        nodes = {each["name"]: each for each in json.loads(done.stdout)["nodes"]}
        cards = self.page.run(
            """return [...document.querySelectorAll('.card')].map((card) => [
                 card.dataset.node, card.querySelector('.verdict').textContent,
                 card.querySelector('.reason').textContent,
                 card.nextElementSibling?.querySelector('.link-order b')?.textContent])"""
        )
        assert len(cards) >= 2
        for name, verdict, reason, order in cards:
            planned = nodes[name]
            lost = planned.get("order_lost", {"at": ""})
            if lost["at"].split(".")[0] == name:
                assert verdict == DROPS and lost["why"].replace("`", "") in reason
            elif not planned["order"]:
                assert verdict == NONE
            else:
                assert verdict == (ADDS if planned["type"] in ("source", "sort") else KEEPS)
            within = " in each file" if planned["per_file"] else ""
            expected = ", ".join(fields(planned)) + within if planned["order"] else "no order"
            assert order == expected or (order is None and name in ("totals", "report"))
        assert self.page.text(".outcome .strategy").lower() == nodes["totals"]["strategy"]
        why = nodes["totals"]["strategy_why"].replace("`", "")
        assert self.page.text(".strategy-why").lower() == why.lower() + "."
        return nodes

    def strategy(self):
        return self.agreed()["totals"]["strategy"]

    def verdict(self, card):
        self.agreed()
        return self.page.text(f"[data-node={card}] .verdict")

    def held(self):
        """The most groups at a time, and all of them."""
        return int(self.page.text(".figure")), int(self.page.text(".all-groups").split()[0])

    def prefix(self):
        return self.page.texts(".prefix .chip")

    def diagnostics(self):
        """Those on the page, having checked that a run prints just these."""
        shown = self.page.texts(".diagnostic pre")
        printed = self.command("run", "--quiet").stderr
        assert sorted(shown) == sorted(re.split(r"(?m)^(?=error|warning)", printed)[1:])
        return shown


@pytest.fixture
def play(browser, playground_server, tmp_path):
    write_files(tmp_path, playground_server.sample())
    browser.open(playground_server.address)
    yield Playground(browser, tmp_path)
    browser.check_and_close()


# The rules of sort order.


def test_the_source_has_the_order_that_is_picked(play):
    play.set("sales", "sort_order", "department", "region")
    assert fields(play.agreed()["sales"]) == ["day", "region"]
    assert play.diagnostics() == []
    play.set("sales", "sort_order", "day", "region")
    assert play.verdict("sales") == NONE


def test_an_order_that_survives_lets_one_group_be_held(play):
    play.add("Route", "Transform")
    assert (play.strategy(), play.held()) == ("streaming", (1, 4))
    play.set("sales", "sort_order", "department", "day")
    assert (play.strategy(), play.held()) == ("hash", (4, 4))


def test_a_loss_shows_on_its_card_though_a_run_says_nothing(play):
    play.add("Reshape", "Route")
    assert play.page.texts(".verdict") == [ADDS, KEEPS, DROPS, NONE, NONE]
    assert play.agreed()["totals"]["order_lost"]["at"] == "reshape_1"
    assert play.diagnostics() == []


def test_stages_are_added_moved_and_removed(play):
    play.add("Merge", "Sort")
    assert (play.verdict("sort_1"), play.strategy()) == (ADDS, "streaming")
    play.page.click("Move sort_1 up")
    assert play.agreed()["merge_1"]["inputs"][0] == "sort_1"
    assert play.strategy() == "hash"
    play.page.click("Remove merge_1")
    assert "merge_1" not in play.agreed() and play.strategy() == "streaming"


def test_a_transform_loses_the_order_only_by_a_sort_field_or_distinct(play):
    assert play.verdict("transform_1") == KEEPS
    for field, verdict in {"amount": KEEPS, "region": KEEPS, "day": DROPS}.items():
        play.emit_to(field)
        assert play.verdict("transform_1") == verdict
    play.set("transform_1", "Statement", "distinct")
    assert play.verdict("transform_1") == DROPS


def test_an_emit_that_changes_nothing_is_still_a_write(play):
    play.emit_to("department")
    assert "emit department = department\n" in play.page.yaml()
    assert play.agreed()["totals"]["order_lost"] == {
        "at": "transform_1",
        "why": "writes department",
    }


def test_fields_that_no_emit_names_still_reach_the_aggregate(play):
    play.emit_to("department")
    assert "leave department out" in play.page.text("[data-node=transform_1] .fix")
    play.emit_to("new field")
    names = [column["name"] for column in play.agreed()["transform_1"]["schema"]]
    assert names == ["department", "day", "region", "amount", "bonus"]
    assert play.strategy() == "streaming"


def test_branches_and_calls_pass_the_order_on(play):
    play.add("Route", "Composition")
    assert (play.verdict("route_1"), play.verdict("composition_1")) == (KEEPS, KEEPS)
    play.set("composition_1", "Its body", "writes department")
    assert play.verdict("composition_1") == DROPS


def test_merging_two_inputs_of_one_order_gives_none(play):
    play.add("Merge")
    nodes = play.agreed()
    assert [fields(nodes[name]) for name in nodes["merge_1"]["inputs"]] == [
        ["department", "day"]
    ] * 2
    assert (play.verdict("merge_1"), play.strategy()) == (DROPS, "hash")


def test_after_a_merge_the_files_are_totalled_together(play):
    play.set("sales", "Files", "glob")
    assert play.agreed()["transform_1"]["per_file"]
    play.add("Merge")
    play.set("merge_1", "Inputs", "one")
    assert not play.agreed()["merge_1"]["per_file"] and play.held()[1] == 4
    assert "one stream here" in play.page.text("[data-node=merge_1] .reason")


def test_no_kind_of_join_keeps_the_order(play):
    play.add("Combine")
    for kind in ("equal keys", "a range"):
        play.set("combine_1", "Joins on", kind)
        assert (play.verdict("combine_1"), play.held()) == (DROPS, (4, 4))


def test_nodes_that_work_group_by_group_lose_the_order(play):
    for kind in ("Reshape", "Cull"):
        play.add(kind)
        assert (play.verdict(f"{kind.lower()}_1"), play.diagnostics()) == (DROPS, [])
        play.page.click(f"Remove {kind.lower()}_1")


def test_a_correlation_key_goes_to_the_front_of_the_order(play):
    play.set("totals", "group_by", "department", "region")
    play.set("sales", "correlation_key", "region")
    assert fields(play.agreed()["sales"]) == ["region", "department", "day"]
    assert (play.strategy(), play.held()) == ("streaming", (1, 3))
    assert "sorts its rows" in play.page.text("[data-node=sales] .reason")
    play.set("sales", "correlation_key", "department")
    assert fields(play.agreed()["sales"]) == ["department", "day"]
    assert "starts with its correlation key" in play.page.text("[data-node=sales] .reason")


def test_each_way_to_name_several_files_gives_an_order_per_file(play):
    assert not play.agreed()["sales"]["per_file"]
    for way in ("glob", "regex", "paths"):
        play.set("sales", "Files", way)
        sales = play.agreed()["sales"]
        assert (sales["per_file"], sales["files"]) == (True, 3)


def test_totals_over_several_files_are_one_result_or_one_for_each(play):
    of_one_file = play.page.texts(".result-rows td")
    play.set("sales", "Files", "glob")
    play.set("totals", "Totals", "for each file")
    assert "across_files: false" in play.page.yaml()
    assert (play.strategy(), play.held(), play.diagnostics()) == ("streaming", (1, 12), [])
    play.set("totals", "Totals", "over all files")
    assert "across_files" not in play.page.yaml()
    assert (play.strategy(), play.held(), play.diagnostics()) == ("streaming", (1, 4), [])
    assert play.page.texts(".result-rows td") == of_one_file


def test_every_file_that_breaks_the_declared_order_is_named(play):
    play.set("sales", "Files", "paths")
    play.set("sales", "The data is", "shuffled")
    headings = [text.split("\n")[0] for text in play.diagnostics() if "W307" in text]
    assert sorted(re.findall(r"store-\d", "".join(headings))) == ["store-1", "store-2", "store-3"]
    assert play.strategy() == "streaming"


def test_an_unsorted_file_is_repaired_or_refused(play):
    totals = play.page.texts(".result-rows td")
    play.set("sales", "The data is", "shuffled")
    assert [text[:13] for text in play.diagnostics()] == ["warning[W307]"]
    assert (play.page.texts(".result-rows td"), play.held()) == (totals, (1, 4))
    play.set("sales", "on_unsorted", "error")
    assert [text[:11] for text in play.diagnostics()] == ["error[E366]"]
    assert (play.strategy(), play.page.texts(".result-rows td")) == ("streaming", [])


def test_the_compared_prefix_is_as_long_as_group_by(play):
    assert play.prefix() == ["department"]
    play.set("totals", "group_by", "region")
    assert play.prefix() == fields(play.agreed()["transform_1"]) == ["department", "day"]
    play.set("totals", "group_by", "day")
    assert (play.prefix(), play.strategy()) == (["department", "day", "none"], "hash")


def test_keys_in_another_sequence_are_planned_in_that_of_the_order(play):
    play.set("totals", "group_by", "department", "day", "department")
    assert "group_by: [day, department]" in play.page.yaml()
    assert play.agreed()["totals"]["group_by"] == ["department", "day"]
    assert "groups by department, day" in play.page.text(".compared .hint")


def test_without_a_matching_prefix_all_groups_are_held(play):
    play.set("totals", "group_by", "region")
    assert (play.strategy(), play.held()) == ("hash", (12, 12))


def test_the_second_sort_field_streams_only_with_the_first(play):
    assert play.strategy() == "streaming"
    play.set("totals", "group_by", "department", "day")
    assert (play.strategy(), play.prefix()) == ("hash", ["department"])
    play.set("totals", "group_by", "department")
    assert (play.strategy(), play.held()) == ("streaming", (1, 20))


def test_a_grand_total_needs_no_order(play):
    play.add("Merge")
    play.set("totals", "group_by", "department")
    assert (play.strategy(), play.held(), play.prefix()) == ("streaming", (1, 1), [])


def test_auto_turns_to_hash_without_a_message(play):
    play.set("transform_1", "Statement", "distinct")
    assert "strategy: auto" in play.page.yaml()
    assert (play.strategy(), play.diagnostics()) == ("hash", [])


def test_required_streaming_catches_a_lost_order(play):
    play.set("totals", "strategy", "streaming")
    assert (play.strategy(), play.diagnostics()) == ("streaming", [])
    play.emit_to("day")
    refused = play.command("explain", "--format", "json")
    assert refused.returncode == 1 and refused.stderr.startswith("error[CXL0419]")
    assert play.diagnostics() == [refused.stderr]
    assert play.page.text(".outcome .strategy") == "Cannot stream"
    assert play.page.text("[data-node=transform_1] .verdict") == DROPS


def test_required_hash_ignores_a_good_order(play):
    play.set("totals", "strategy", "hash")
    assert (play.strategy(), play.held(), play.prefix()) == ("hash", (4, 4), ["department"])


# The rest of the playground.


def test_every_kind_of_stage_runs_in_one_pipeline(play):
    play.emit_to("new field")
    play.set("sales", "correlation_key", "day")
    play.add("Route", "Composition", "Merge", "Combine", "Reshape", "Cull", "Transform", "Sort")
    play.set("transform_2", "Statement", "emit")
    play.set("transform_2", "Emit to", "new field")
    assert (play.strategy(), play.held(), play.diagnostics()) == ("streaming", (1, 4), [])


def test_edited_yaml_is_planned_and_its_faults_are_marked(play):
    play.page.retype("[department]", "[day]")
    assert (play.strategy(), play.held()) == ("hash", (5, 5))
    play.page.retype("amount >", "amont >")
    assert "did you mean `amount`" in play.diagnostics()[0]
    assert "amont" in play.page.text(".editor-lines .error")
    play.page.click("Back to the controls")
    assert play.strategy() == "streaming"


def test_typed_yaml_is_kept_until_it_is_discarded(play):
    page = play.page
    page.retype("[department]", "[day]")
    typed = page.yaml()
    page.click("Back to the controls")
    play.add("Route")
    designed = page.yaml()
    page.retype("[department]", "[region]")
    page.reload()
    assert page.yaml() == designed
    page.click("Back to your YAML")
    page.reload()
    assert (page.yaml(), play.strategy()) == (typed, "hash")
    page.click("Back to the controls")
    page.click("Discard it")
    page.reload()
    assert (page.yaml(), page.texts(".notice")) == (designed, [])


def test_the_design_outlives_a_reload_and_damage_to_it_is_passed_over(play):
    page, first = play.page, play.page.yaml()
    play.set("sales", "Files", "paths")
    play.set("totals", "Totals", "for each file")
    play.add("Route", "Composition", "Merge", "Combine", "Reshape", "Cull", "Sort")
    designed = page.yaml()
    page.reload()
    assert page.yaml() == designed != first

    sound = page.run("return sessionStorage.getItem('headrace design')")
    damage_all = "for (const key of Object.keys(sessionStorage)) sessionStorage[key] = arguments[0]"
    for damaged in [
        sound[:-9],
        "null",
        sound.replace('"version":1', '"version":2'),
        sound.replace('"paths"', '"zip"'),
        sound.replace('"stages":[', '"stages":[null,'),
        sound.replace('"by":["department"]', '"by":7'),
    ]:
        page.run(damage_all, damaged)
        page.reload()
        assert page.yaml() == first, damaged


def test_the_yaml_is_copied_or_downloaded_and_runs(play, tmp_path_factory):
    page, elsewhere = play.page, tmp_path_factory.mktemp("elsewhere")
    play.add("Composition")
    cells = page.texts(".result-rows td")
    page.click("Copy")
    page.until(lambda: page.run("return navigator.clipboard.readText()") == page.yaml())

    page.click("Download")
    archive = page.downloads / "headrace-playground.zip"
    page.until(lambda: zipfile.is_zipfile(archive))
    with zipfile.ZipFile(archive) as files:
        files.extractall(elsewhere)
    folder = elsewhere / "headrace-playground"
    command = page.text(".command").split()
    assert not any(word.startswith("/") for word in command)
    assert headrace(*command[1:], cwd=elsewhere).returncode == 0
    rows = (folder / "out/report.csv").read_text().split()[1:]
    assert ",".join(rows).split(",") == cells


def test_the_keyboard_alone_works_the_playground(play):
    page = play.page
    page.press(*[Keys.TAB] * 5, Keys.RIGHT)
    assert play.agreed()["sales"]["per_file"]
    page.find("[aria-label='Add Sort']").send_keys(Keys.ENTER)
    page.find("[aria-label='Move transform_1 down']").send_keys(Keys.SPACE)
    page.until(lambda: page.texts(".card .node-name")[1] == "sort_1")
    page.until(lambda: page.driver.switch_to.active_element.accessible_name.startswith("Move tr"))


# A user's own pipeline.

ROWS = "key,amount,note\na,1,x\na,-2,y\nb,3,z\n"
SCHEMA = [{"name": name, "type": "string"} for name in ("key", "note")]
OWN = pipeline(
    source(
        path="rows.csv", sort_order=["key"], schema=[*SCHEMA, {"name": "amount", "type": "int"}]
    ),
    node("transform", "paid", "rows", cxl="filter amount > 0"),
    node("route", "size", "paid", conditions={"large": "amount > 2"}, default="small"),
    node("sink", "small", "size", path="out/small.csv", mapping=["key"], include_unmapped=False),
    node("transform", "upper", "size.large", cxl="emit key = key.upper()"),
    node("aggregate", "totals", "upper", group_by=["key"], cxl="emit total = sum(amount)"),
)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a pipeline, beside `rows.csv`."""
    with ExitStack() as stack:

        def open_it(text, files=None):
            write_files(tmp_path, {"pipeline.yaml": text, "rows.csv": ROWS, **(files or {})})
            browser.open(stack.enter_context(explore("pipeline.yaml", cwd=tmp_path)).address)
            return browser

        yield open_it
        browser.check_and_close()


def explained(folder, *flags):
    return json.loads(
        headrace("explain", "pipeline.yaml", "--format", "json", *flags, cwd=folder).stdout
    )


def edge(page, start, end):
    return page.texts(f".edge-label[data-from={start}][data-to={end}] > *")


def choose(page, name):
    page.find(".finder input").clear()
    page.find(".finder input").send_keys(name)
    page.settle()


def test_the_graph_shows_the_plan_as_run_and_as_written(opened, tmp_path):
    page = opened(OWN)
    assert edge(page, "size", "upper") == ["by key", "large"]
    assert edge(page, "size", "small") == ["by key", "small"]
    assert edge(page, "upper", "totals") == []
    assert page.texts(".node:has(.fact.drops) b") == ["upper"]
    assert "Hash crossing on key" in page.texts("[data-node=totals] .fact")
    assert {"Skips note", "amount > 0"} <= set(page.texts("[data-node=rows] .fact"))

    for way, flags in {"As run": [], "As written": ["--no-rewrite"]}.items():
        plan = explained(tmp_path, *flags)
        page.click(way)
        page.click("Stages")
        assert page.texts(".stage .chips") == ["".join(s["steps"]) for s in plan["stages"]]
        assert page.texts(".stage .width") == [f"width {s['width']}" for s in plan["stages"]]
        assert len(page.texts(".crossing")) == len(plan["crossings"])
        page.click("Rewrites")
        verdicts = ["Applied" if each["applied"] else "Declined" for each in plan["rewrites"]]
        assert page.texts(".rewrite .verdict") == verdicts
    assert page.texts("[data-node=rows] .fact") == []


def test_a_node_shows_its_schema_and_the_rows_that_peek_gives(opened, tmp_path):
    page = opened(OWN)
    page.find(".node[data-node=size]").click()
    page.settle()
    assert page.texts(".schema dd") == ["string", "string", "int"]
    for port in ("large", "small"):
        page.click(port, ".details")
        peeked = headrace("peek", "pipeline.yaml", "--at", f"size.{port}", cwd=tmp_path).stdout
        assert page.texts(".rows td") == peeked.splitlines()[3].split()


def check_a_source_shows_what_its_read_gives(page):
    choose(page, "rows")
    assert page.texts(".rows th") == ["key", "amount"]
    assert page.texts(".rows td") == ["a", "1", "b", "3"]
    page.click("As written")
    assert page.texts(".rows th") == ["key", "note", "amount"]
    assert len(page.texts(".rows tbody tr")) == 3


def test_a_source_and_a_sink_show_only_what_they_give(opened):
    page = opened(OWN)
    check_a_source_shows_what_its_read_gives(page)
    choose(page, "small")
    assert page.texts(".schema dt") == page.texts(".rows th") == ["key"]


def test_measuring_draws_rows_and_times_and_writes_nothing(opened, tmp_path):
    page = opened(OWN)
    before = read_files(tmp_path)
    page.click("Measure")
    assert edge(page, "paid", "size") == ["by key", "2 rows"]
    assert edge(page, "size", "upper") == ["by key", "large · 1 row"]
    stages = explained(tmp_path, "--analyze")["stages"]
    figures = page.texts(".measured b")
    assert figures[1::2] == [f"{stage['rows_per_piece']['skew']:.1f}×" for stage in stages]
    assert all(re.fullmatch(r"[\d.]+ m?s", time) for time in figures[::2])
    assert read_files(tmp_path) == before and not (tmp_path / "out").exists()


def test_the_page_follows_the_file_through_a_fault(opened, tmp_path):
    page = opened(OWN)
    page.click("Measure")
    (tmp_path / "pipeline.yaml").write_text(OWN.replace("key.upper()", "kee"))
    page.until(lambda: "did you mean `key`" in "".join(page.texts(".diagnostic")))
    assert len(page.texts(".stale .node")) == 7
    (tmp_path / "new.yaml").write_text(OWN.replace("emit key =", "emit shout ="))
    (tmp_path / "new.yaml").replace(tmp_path / "pipeline.yaml")
    page.until(lambda: "Streaming by key" in page.texts("[data-node=totals] .fact"))
    assert (page.texts(".diagnostic"), edge(page, "upper", "totals")) == ([], ["by key"])


def test_the_page_follows_the_file_again_after_failed_requests(opened, tmp_path):
    page = opened(OWN)
    page.run("window.sound = fetch; window.fetch = () => Promise.reject(new TypeError())")
    page.until(lambda: "trying again" in page.text("[role=status]"))
    page.click("YAML")
    page.retype("emit key", "emit k")
    assert "does not answer" in page.text(".diagnostic")
    page.run("window.fetch = window.sound")
    page.until(lambda: page.texts(".diagnostic") == [])
    page.click("Discard")
    (tmp_path / "pipeline.yaml").write_text(OWN.replace("emit key =", "emit shout ="))
    page.until(lambda: "Streaming by key" in page.texts("[data-node=totals] .fact"))
    assert "follows the file" in page.text("[role=status]")


def test_an_edit_in_the_page_is_planned_and_never_saved(opened, tmp_path):
    page = opened(OWN)
    page.click("YAML")
    page.retype("emit key", "emit k")
    page.reload()
    page.click("YAML")
    assert page.texts(".fact.drops") == []
    page.retype("rows.csv", "other.csv")
    assert "reads only the sample data" in page.text(".diagnostic")
    page.click("Discard")
    assert page.yaml() == (tmp_path / "pipeline.yaml").read_text() == OWN


def test_a_body_runs_only_after_a_button_says_so(opened, tmp_path):
    page = opened(WITH_BODY["pipeline.yaml"], WITH_BODY)
    choose(page, "doubled")
    page.click("Measure")
    assert len(page.texts(".notice")) == 2 and not (tmp_path / "imported").exists()
    page.click("Run them", ".details")
    assert page.texts(".rows td") == ["2", "-4", "6"]
    page.click("Run them", ".drawing")
    assert edge(page, "doubled", "out") == ["3 rows"]


def test_a_hundred_nodes_are_legible_and_reached_by_keys(opened):
    page = opened(many_nodes(100))
    boxes = page.run(
        """return [...document.querySelectorAll('.node, .edge-label')]
             .map((each) => each.getBoundingClientRect().toJSON())"""
    )
    assert len(page.texts(".node")) == 100 and boxes[-1]["width"] >= 180
    for a, b in itertools.combinations(boxes, 2):
        apart = a["right"] <= b["left"] or b["right"] <= a["left"]
        assert apart or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]

    page.find(".node[tabindex='0']").send_keys(Keys.DOWN)
    page.press(Keys.DOWN, Keys.RIGHT, Keys.ENTER)
    assert page.text(".details h2") == "step_1_1"
    choose(page, "first_98")
    in_sight = """
        const box = document.querySelector('[data-node=first_98]').getBoundingClientRect();
        return box.top > 0 && box.bottom < innerHeight"""
    page.until(lambda: page.run(in_sight))


def test_neither_view_is_wider_than_a_phone(opened):
    page = opened(OWN)
    overflow = "return document.documentElement.scrollWidth - document.documentElement.clientWidth"
    page.resize(360, 740)
    try:
        choose(page, "totals")
        assert page.run(overflow) == 0
        page.click("Playground")
        page.click("emit")
        page.click("shuffled")
        assert page.run(overflow) == 0
    finally:
        page.resize(1366, 768)


# Text stays text.

SCRIPT = "</script><script>faults=['ran']</script><img src=x onerror=alert(1)><!--"
MARKUP = {
    "pipeline.yaml": pipeline(
        source(path="rows.csv", schema=[{"name": "<b>key</b>", "type": "string"}]),
        node("limit", SCRIPT, "rows", rows=5),
    ),
    "rows.csv": f"<b>key</b>\n{SCRIPT}\n",
}


def check_markup_is_text(page):
    assert SCRIPT in page.texts(".node b")
    page.find(".node:nth-of-type(2)").click()
    page.settle()
    assert page.text(".details h2") == page.text(".rows td") == SCRIPT
    assert page.text(".rows th") == "<b>key</b>"
    page.click("YAML")
    assert SCRIPT in page.text(".editor-lines")
    assert (len(page.texts("script")), page.texts("img")) == (2, [])


def test_markup_in_a_name_and_a_cell_is_text_in_the_page(opened):
    check_markup_is_text(opened(MARKUP["pipeline.yaml"], MARKUP))


def open_report(page, folder, *flags):
    done = headrace("explain", "pipeline.yaml", "--format", "html", *flags, cwd=folder)
    assert done.returncode == 0, done.stderr
    (folder / "plan.html").write_text(done.stdout)
    page.open((folder / "plan.html").as_uri())


def test_markup_in_a_name_and_a_cell_is_text_in_the_file(browser, tmp_path):
    write_files(tmp_path, MARKUP)
    open_report(browser, tmp_path, "--analyze")
    check_markup_is_text(browser)
    browser.check_and_close()


def test_the_file_holds_the_rows_of_a_source_both_ways(browser, tmp_path):
    write_files(tmp_path, {"pipeline.yaml": OWN, "rows.csv": ROWS})
    open_report(browser, tmp_path, "--analyze")
    check_a_source_shows_what_its_read_gives(browser)
    browser.check_and_close()


@pytest.mark.parametrize("flags", [[], ["--analyze"]], ids=["planned", "measured"])
def test_the_file_works_without_a_server(browser, tmp_path, flags):
    write_files(tmp_path, {"pipeline.yaml": OWN, "rows.csv": ROWS})
    open_report(browser, tmp_path, *flags)
    assert edge(browser, "paid", "size") == ["by key", "2 rows"][: 1 + len(flags)]
    choose(browser, "totals")
    assert browser.texts(".schema dt") == ["key", "total"]
    assert browser.texts(".rows td") == (["B", "3"] if flags else [])
    browser.click("As written")
    assert browser.texts("[data-node=rows] .fact") == []
    assert browser.requests() == []
    browser.check_and_close()
