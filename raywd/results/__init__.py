"""What people look at: pictures and dashboards."""
