from pdedge import reports


def test_dollar_signs_in_a_name_are_drawn_as_text():
    name, plot = r"$\no formula$", reports.figure()
    axes = plot.subplots()
    axes.set_title(name)
    axes.set_yticks(range(12), [name] * 12)
    assert reports._data_url(plot).startswith("data:image/png")
