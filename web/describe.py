"""Prints the API's OpenAPI description, from which the UI's types are made."""

import json

from cauce.model.settings import Settings
from cauce.server.app import application
from cauce.store.database import Database

with Database(None) as database, application(database, Settings(), "") as app:
    app.state.sections.add_all()
    print(json.dumps(app.openapi()))
