"""A small Dagster project, as its files."""

ASSETS = """
    import os
    from dagster import asset

    @asset
    def orders():
        return os.environ.get("SHOP_NAME", "first")
"""

PACKAGE = {
    "shop/__init__.py": """
        from dagster import Definitions, load_assets_from_package_module
        from . import assets
        from .jobs import nightly

        defs = Definitions(assets=load_assets_from_package_module(assets), jobs=[nightly])
    """,
    "shop/assets/__init__.py": "",
    "shop/assets/sales.py": ASSETS,
    "shop/jobs.py": """
        from dagster import define_asset_job
        from .assets.sales import orders

        nightly = define_asset_job("nightly", [orders])
    """,
    "tests/test_sales.py": "import dagster\nfrom shop.assets.sales import orders",
}

DG = {
    "pyproject.toml": '[tool.dg]\ndirectory_type = "project"\n[tool.dg.project]\nroot_module = "mill"',
    "src/mill/__init__.py": "",
    "src/mill/definitions.py": """
        from pathlib import Path
        from dagster import definitions, load_from_defs_folder

        @definitions
        def defs():
            return load_from_defs_folder(path_within_project=Path(__file__).parent)
    """,
    "src/mill/defs/__init__.py": "",
    "src/mill/defs/assets/sales.py": ASSETS,
    "src/mill/defs/assets/totals.py": """
        import dagster as dg
        from mill.defs.assets.sales import orders

        @dg.asset(required_resource_keys={"rate"})
        def total(context, orders):
            return orders * context.resources.rate
    """,
    "src/mill/defs/jobs.py": "import dagster as dg\nmilling = dg.define_asset_job('milling')",
    "src/mill/defs/resources.py": """
        import dagster as dg

        @dg.definitions
        def resources():
            return dg.Definitions(resources={"rate": 2})
    """,
}
