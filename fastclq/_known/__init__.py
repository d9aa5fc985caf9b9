"""The paper's model as given: its means, the scores that they give, and the tests on those."""
