"""What people and programs get: messages, the overlay, tables, bags, cuts and the report."""
