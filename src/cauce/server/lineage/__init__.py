"""What the routes of the lineage graph share."""
