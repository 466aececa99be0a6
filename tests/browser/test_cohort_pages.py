import json


def test_a_cohort_is_saved_saved_over_exported_and_opened_again(page, idle_server, workbench, tmp_path):
    from playwright.sync_api import expect

    workbench.cohorts.save(workbench.ask("How many patients have pneumonia?").id, "bad lungs")
    run = workbench.ask("How many women have pneumonia?")
    idle_server.start()
    page.goto(f"{idle_server.url}/review?run={run.id}")
    page.get_by_text("Save or export the cohort").click()
    page.get_by_role("textbox", name="Name", exact=True).fill("bad lungs")
    page.get_by_role("button", name="Save the cohort").click()
    expect(page.get_by_text("Rule added: they are female.")).to_be_visible()
    page.get_by_role("button", name="Save over it").click()
    expect(page.get_by_text("A question can now name it")).to_be_visible()
    page.get_by_text("ATLAS JSON").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").last.click()
    download.value.save_as(file := tmp_path / "lungs.json")
    assert json.loads(file.read_text())["InclusionRules"]

    page.goto(f"{idle_server.url}/definitions")
    page.get_by_label("Or paste its JSON").fill(file.read_text())
    page.get_by_label("Cohort's name").fill("from atlas")
    page.get_by_role("button", name="Import the cohort").click()
    expect(page.get_by_text("A question can now name it")).to_be_visible()
    page.get_by_role("combobox", name="See what changes in").click()
    page.get_by_role("option", name="from atlas").click()
    expect(page.get_by_text("0 gained, 0 lost")).to_be_visible()
    page.get_by_role("button", name="Delete this cohort").click()
    page.get_by_role("button", name="Yes, delete it").click()
    expect(page.get_by_text("Deleted “bad lungs”.")).to_be_visible()
    assert [one.name for one in workbench.cohorts.saved()] == ["from atlas"]

    page.goto(idle_server.url)
    page.get_by_role("button", name="Open an ATLAS cohort").click()
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("One way to read it")).to_be_visible()
    page.get_by_role("button", name="New question").click()
    expect(page.get_by_text("Or start from an example")).to_be_visible()  # the box has been emptied by then
    page.get_by_label("Your question").fill(file.read_text())
    page.get_by_role("button", name="Interpret").click()
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_text("Save or export the cohort")).to_be_visible()
    assert workbench.runs()[0].question.startswith("ATLAS cohort")
