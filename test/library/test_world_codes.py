import numpy as np

from sal_ros.geometry.poses import CoordinateFrame
from sal_ros.mapping.world_codes import NOWHERE, WorldCodes


def test_frames_that_no_object_lies_in_are_forgotten_and_their_codes_never_return():
    codes, nothing = WorldCodes(), np.array([NOWHERE])
    given = codes.code_of(CoordinateFrame("map"), nothing)
    used = codes.code_of(CoordinateFrame.estimated(1), nothing)
    later = [codes.code_of(CoordinateFrame.estimated(n), np.array([used])) for n in range(2, 100)]
    assert len({NOWHERE, given, used, *later}) == 101
    assert [each.number for each in codes.by_code().values()] == [None, 1, 99]
    assert codes.are_given(np.array([NOWHERE, given, used])).tolist() == [False, True, False]
