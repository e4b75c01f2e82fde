"""The three kinds of page, with the data and files that go with them."""
