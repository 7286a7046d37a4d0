from mcp_sparring.errors import unknown


def test_an_unknown_word_is_refused_with_the_nearest_and_all_valid_ones():
    message = str(unknown("level", "shuld", ["must", "should"]))
    assert message == "Unknown level 'shuld'. Did you mean 'should'? Valid: must, should."
