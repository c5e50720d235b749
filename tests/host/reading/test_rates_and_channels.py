import io

import numpy as np
import pytest

from pdedge.reading.inputs import kind_of, read
from pdedge.reading.waveforms import ReadOptions
from pdedge_device.errors import InputError

RATE = 12e6
SIGNAL = np.random.default_rng(0).integers(-120, 120, 600).astype(float)
TIMES = np.arange(600) / RATE
MAINS = np.sin(np.arange(600) / 600 * 2 * np.pi).round(4)


@pytest.fixture
def table(tmp_path):
    def write(header, *columns, encoding="utf-8"):
        np.savetxt(text := io.StringIO(), np.column_stack(columns), "%.9g", ",", header=header, comments="")
        (tmp_path / "t.csv").write_bytes(text.getvalue().encode(encoding))
        return tmp_path / "t.csv"

    return write


def assert_is_the_signal(path, rate=RATE, **options):
    record = read(path, ReadOptions(**options))
    assert (record.samples.tolist(), record.sample_rate) == (SIGNAL.tolist(), pytest.approx(rate, rel=1e-5))
    return record


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("in s,C1 in V", 1),
        ("sec,Volt1", 1),
        ("s,V", 1),
        ("ms,mV", 1e3),
        ("in µs,C1 in V", 1e6),
        ("Zeit in µs,Spannung", 1e6),
        ("t/ns,U/V", 1e9),
        ("time_us,pd", 1e6),
        ("TimeMs,pd", 1e3),
        ("Czas [ms],Napięcie", 1e3),
        ("Elapsed time (microseconds),PD", 1e6),
        ("Elapsed Time,PD", 1),
        ("X(S),CH1(V)", 1),
        ("时间(s),电压", 1),
        ("Time,Channel A\n(us),(mV)", 1e6),
        ("Time,CH1\nµs,mV", 1e6),
        ("Sample rate: 12 MHz\nTime,CH1", 1e6),
        ("Time unit: ms\nTime,CH1", 1e3),
        ("Horizontal Units,µs\nX,CH1", 1e6),
    ],
)
def test_a_time_column_gives_the_rate(table, header, unit):
    assert_is_the_signal(table(header, TIMES * unit, SIGNAL))


@pytest.mark.parametrize(
    "note",
    [
        "Sample rate: 12 000 000 Hz",
        "Sample rate: 12\u202f000\u00a0kHz",
        "Sample rate: 12,000,000 Hz",
        'Sample Rate,"12,000,000"',
        "Abtastrate: 12.000.000 Hz",
        "Sampling frequency = 12'000'000",
        "Abtastrate;12,0 MS/s",
        "Fréquence d'échantillonnage : 12 MHz",
        "SampleRate,1.2E+07,Sa/s",
        "Sample Rate (MSa/s),12",
        "Sampling rate in kHz: 12000",
        "sample_rate_hz=12000000",
        "# fs=12e6 gain=3",
        "# fs = 12e6, gain = 3",
        "Sample rate: 12000000, 8 bit",
        "Sample rate,12000000,Record length,600",
        "Rate: 12 Msps",
        "Sample rate / MHz: 12",
        "Sample rate: 1.2*10^7",
        "Sample rate: 1.2 × 10^7 Hz",
        "Max. sample rate: 1 GS/s\nSample rate: 12 MS/s",
        "Sample Interval,83.3333\nHorizontal Units,ns",
        "CH4V,t0 = 0s, tInc = 8.333333e-08,",
        "dt = 83.3333 ns",
        "Δt: 83.3333ns",
        "delta t\t8.333333E-8",
        "Delta_X,8.333333E-8",
        "XIncrement,8.333333e-8",
        "Time step [ns]: 83.3333",
        "Horizontal Interval,8.333333e-8",
        "Points,Sample rate\nall,12e6",
    ],
)
def test_a_note_gives_the_rate(table, note):
    assert_is_the_signal(table(f"{note}\nCH1", SIGNAL))


@pytest.mark.parametrize(
    "note", ["Sample rate: 1,250 MHz", "Pulse rate: 100", "dV/dt: 5", "FS: 5 V", "Offs: 3", "Sample rate: 12 furlongs"]
)
def test_a_doubtful_note_gives_no_rate(table, note):
    assert read(table(f"{note}\nCH1", SIGNAL)).sample_rate is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_every_usual_encoding(table, encoding):
    assert_is_the_signal(table("Sample Interval (µs),0.0833333\nCH1", SIGNAL, encoding=encoding))


@pytest.mark.parametrize(
    ("header", "answers"),
    [
        ("x-axis,1,2,4\nsecond,Volt,Volt,Volt", [4, "4", "CH4"]),
        (",CH1,CH2,CH4\nSecond,Volt,Volt,Volt", [4, "ch4", "CH 4", "Channel 4"]),
        ("in s,C1 in V,C2 in V,C4 in V", [4, "C4", "C4 in V"]),
        ("Time(s),CH1V,CH2V,CH4V", [4, "CH4"]),
        ("time,Dev1/ai0,Dev1/ai1,Dev1/ai4", [4, "ai4"]),
    ],
)
def test_channels_are_numbered_as_the_instrument_names_them(table, header, answers):
    path = table(header, TIMES, MAINS, -MAINS, SIGNAL)
    for channel in answers:
        assert_is_the_signal(path, channel=channel)
    for channel in None, 3, "CH3":
        with pytest.raises(InputError, match=r"found 3 .*4.*--channel"):
            read(path, ReadOptions(channel))


@pytest.mark.parametrize("name", ["Phase ref", "Phase", "Phase A", "Phase (V)", "Sync angle", "50 Hz"])
@pytest.mark.parametrize("mains", [MAINS, 150 * MAINS, np.sign(MAINS) + 1, np.arange(600) * 0.9 % 360, -SIGNAL])
def test_a_channel_of_the_mains_makes_no_pulse_list(table, name, mains):
    path = table(f"Time,PD,{name}", TIMES, SIGNAL, mains)
    assert kind_of(path) == "waveform"
    assert_is_the_signal(path, channel="PD")
    np.testing.assert_allclose(assert_is_the_signal(path, sync_channel=name).sync, mains, atol=1e-4)


@pytest.mark.parametrize("header", ["", "PD,Phase", "PD,Phase ref"])
def test_nor_does_it_without_times(table, header):
    assert_is_the_signal(table(header, SIGNAL, 150 * MAINS), channel=1, sample_rate=RATE)


def test_the_mains_is_named_as_any_channel_is(table):
    path = table("Time,CH2,CH4", TIMES, SIGNAL, MAINS)
    assert_is_the_signal(path, sync_channel=4)
    for options, cause in ({"sync_channel": 1}, "--sync-channel"), ({"channel": 2, "sync_channel": "CH2"}, "the same"):
        with pytest.raises(InputError, match=cause):
            read(path, ReadOptions(**options))


@pytest.mark.parametrize(("before", "after"), [(2, 0), (0, 3), (1500, 1500)])
def test_empty_cells_at_either_end_are_no_samples(tmp_path, before, after):
    cells = [""] * before + list(SIGNAL) + [""] * after
    rows = "".join(f"{index / RATE:.9e},{cell}\n" for index, cell in enumerate(cells))
    (tmp_path / "t.csv").write_text("x-axis,1\nsecond,Volt\n" + rows)
    assert_is_the_signal(tmp_path / "t.csv")


@pytest.mark.parametrize("header", ["Freq. [Hz],Magnitude [dBm]", "Frequenz,Pegel", "f,S21", "in MHz,M1 in dBm"])
def test_a_spectrum_is_refused(table, header):
    for axis in np.linspace(1, 300, 600), np.geomspace(1e3, 5e6, 600):
        with pytest.raises(InputError, match="found a spectrum"):
            read(table(header, axis, SIGNAL))


def test_segments_in_a_table_are_not_one_record(table):
    with pytest.raises(InputError, match="found 2 segments"):
        read(table("Segments,2,SegmentSize,300\nAmpl", SIGNAL), ReadOptions(sample_rate=RATE))


@pytest.mark.parametrize("name", ["Time [10^-3 s]", "Time (x1e-3 s)"])
def test_a_multiple_of_a_unit_is_not_taken_for_the_unit(table, name):
    with pytest.raises(InputError, match="--sample-rate"):
        read(table(f"{name},CH1", TIMES * 1e3, SIGNAL))
