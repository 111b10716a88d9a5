"""Works the lists and the dialogs of the pages about access."""

from playwright.sync_api import expect


def row(page, text):
    return page.get_by_role("row").filter(has=page.get_by_text(text, exact=True))


def send(place, button, **fields):
    """Press a button, then fill in and send the form that it opens. Return its dialog."""
    place.get_by_role("button", name=button, exact=True).click()
    dialog = getattr(place, "page", place).get_by_role("dialog")
    for label, value in fields.items():
        field = dialog.get_by_label(label.replace("_", " "), exact=isinstance(value, str))
        if isinstance(value, bool):
            field.set_checked(value)
        else:
            (field.select_option if label in ("Role", "May") else field.fill)(value)
    dialog.locator("[type=submit]").click()
    return dialog


def do(place, button, **fields):
    expect(send(place, button, **fields)).to_be_hidden()


def refusal(place, button, **fields):
    """Return why the form is refused, and leave it."""
    dialog = send(place, button, **fields)
    said = dialog.get_by_role("alert").inner_text()
    dialog.get_by_role("button", name="Cancel").click()
    return said


def sign_in(page, name, password):
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Password", exact=True).fill(password)
    page.get_by_role("button", name="Sign in").click()
