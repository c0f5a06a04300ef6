"""Tables, analyst views, migrations, and the one way to write a revision."""
