from oxo_server.duty_cycle import DutyCycle


def test_the_rest_is_in_proportion_to_all_the_work_since_the_last():
    duty = DutyCycle(9, min_rest_s=5, timer=iter([0, 1, 100, 102]).__next__)
    for _ in range(2):
        with duty.working():
            pass
    assert [duty.take_rest_s(), duty.take_rest_s()] == [27, 5]
