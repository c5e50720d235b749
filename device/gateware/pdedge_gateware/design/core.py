"""The whole design, between the processor's ports and the converters' pads."""

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib.wiring import Component, In, Out, connect, flipped

from pdedge_device.drivers import registers
from pdedge_device.drivers.registers import Control, Fault, Register, Sign
from pdedge_device.fabric.interface import REGION_WORDS, Region
from pdedge_gateware.design.axi import GENERAL_PORT, MEMORY_PORT
from pdedge_gateware.design.capture import Capture
from pdedge_gateware.design.classifier import Classifier
from pdedge_gateware.design.converters import Converters
from pdedge_gateware.design.dma import Reader, Writer
from pdedge_gateware.design.mains_sync import MainsSync
from pdedge_gateware.design.pins import PADS, SAMPLE
from pdedge_gateware.design.player import Player
from pdedge_gateware.design.register_port import RegisterPort

FIFO_WORDS = 512  # each way: the memory may pause for 0.6 ms
SYNC_QUIET = registers.SAMPLE_RATE // 1000  # 1 ms
CORE_PORTS = {"gp": In(GENERAL_PORT), "hp": Out(MEMORY_PORT), "signs": Out(32), **PADS, "mains_sync": In(1)}


class Core(Component):
    """It needs the clocks `sync`, of the buses, `tick`, of the pads, and `network`, of the classifier's multipliers.

    The DMA is `active` from its arming until its last burst has ended. Meanwhile no setting can change, and at other
    times all that belongs to a run is held in reset.
    """

    def __init__(self, identity: int, classifier: Classifier) -> None:
        super().__init__(CORE_PORTS)
        self._identity = identity
        self.port, self.reader, self.writer = RegisterPort(), Reader(), Writer()
        self.classifier = classifier
        self.armed = Signal()
        self.active = Signal()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        per_run = ResetInserter(~self.active)
        m.submodules.port = self.port
        m.submodules.reader = reader = self.reader
        m.submodules.writer = writer = self.writer
        m.submodules.player = player = per_run(Player(FIFO_WORDS))
        m.submodules.capture = capture = per_run(Capture(FIFO_WORDS))
        m.submodules.mains = mains = per_run(MainsSync(SYNC_QUIET))
        m.submodules.converters = converters = Converters()
        connect(m, flipped(self.gp), self.port.bus)
        for direction, channels in ((reader, ("ar", "r")), (writer, ("aw", "w", "b"))):
            m.d.comb += [direction.armed.eq(self.armed), direction.active.eq(self.active)]
            for name in channels:
                connect(m, flipped(getattr(self.hp, name)), getattr(direction, name))

        control = Signal(len(Control))
        on = {flag: control[flag.bit_length() - 1] for flag in Control}
        raised = {
            Fault.UNDERRUN: player.underrun,
            Fault.OVERFLOW: capture.overflow,
            Fault.READ_ERROR: reader.failed,
            Fault.WRITE_ERROR: writer.failed,
        }
        faults = Cat(raised[fault] for fault in Fault)
        heard = SAMPLE(Mux(on[Control.COPY], player.sample.as_value(), converters.heard.as_value()))
        m.d.comb += [
            self.active.eq(self.armed | reader.busy | writer.busy),
            # From the memory to the DAC
            reader.room_for_line.eq(player.room_for_line),
            player.word.eq(reader.word),
            player.push.eq(reader.push),
            player.step.eq(converters.strobe),
            player.play.eq(on[Control.PLAY]),
            player.halt.eq(faults.any() | capture.over | ~self.armed),
            converters.played.eq(player.sample),
            converters.settings.loopback.eq(on[Control.LOOPBACK]),
            converters.settings.peak.eq(on[Control.PEAK]),
            converters.settings.twos_complement.eq(on[Control.TWOS_COMPLEMENT]),
            self.dac_ck.eq(converters.dac_ck),
            self.dac_data.eq(converters.dac_data),
            # From the ADC to the memory
            self.adc_ck.eq(converters.adc_ck),
            converters.adc_data.eq(self.adc_data),
            capture.strobe.eq(converters.strobe & heard.live & player.sample.live),
            capture.code.eq(heard.code),
            capture.halt.eq(faults.any()),
            capture.sync.eq(Cat(mains.count, mains.latest)),
            mains.pin.eq(self.mains_sync),
            mains.strobe.eq(capture.strobe),
            mains.now.eq(capture.samples),
            writer.line_waits.eq(capture.line_waits),
            writer.word.eq(capture.word),
            capture.pop.eq(writer.pop),
        ]

        cycles = Signal(32)
        periods = Signal(32)
        lines = Signal(32)
        m.d.sync += [cycles.eq(cycles + 1), periods.eq(periods + converters.strobe)]
        m.d.sync += lines.eq(Mux(self.active, lines + writer.written, 0))
        self._show_signs(m, cycles, periods)

        settings = {
            Register.CONTROL: control,
            Register.LENGTH: capture.length,
            Register.SLOTS: capture.slots,
            Register.PHASE: converters.settings.phase,
            Register.CAPTURE_TICK: converters.settings.capture_tick,
            Register.DELAY: converters.delay,
            Register.ZERO: converters.settings.zero,
            Register.PLAY_FIRST: reader.ring.first,
            Register.PLAY_END: reader.ring.end,
            Register.CAPTURE_FIRST: writer.ring.first,
            Register.CAPTURE_END: writer.ring.end,
        }
        readings = {
            Register.IDENTITY: Const(self._identity, 32),
            Register.CYCLES: cycles,
            Register.PERIODS: periods,
            Register.FAULTS: faults,
            Register.SAMPLES: capture.samples,
            Register.LINES: lines,
            Register.LOST: capture.lost,
            Register.ARM: self.armed,
            Register.LIMIT: capture.limit,
        }
        self._serve_reads(m, readings | settings)
        self._serve_writes(m, settings, capture.limit)
        self._serve_classifier(m, on[Control.CLASSIFY], capture, cycles)
        return m

    def _serve_classifier(self, m: Module, enabled: Value, capture: Capture, cycles: Value) -> None:
        """Unless it is enabled or being loaded, none of its inputs changes."""
        m.submodules.classifier = self.classifier
        port, link = self.port, self.classifier.core
        with m.If(enabled & self.active):
            m.d.comb += [link.sample.code.eq(capture.code), link.sample.valid.eq(capture.taken), link.now.eq(cycles)]
            m.d.comb += link.first_of_slot.eq(capture.first_of_slot)

        region, index = _region_and_index(port.write_address)
        with m.If(port.write & self._settable() & (region >= Region.SETTINGS) & (region <= max(Region))):
            m.d.comb += [link.load.valid.eq(1), link.load.word.eq(port.write_data)]
            m.d.comb += [link.load.region.eq(region), link.load.index.eq(index)]
        region, index = _region_and_index(port.read_address)
        with m.If(region == Region.REPORTS):
            m.d.comb += [link.address.eq(index), port.read_data.eq(self.classifier.word)]

    def _serve_reads(self, m: Module, values: dict[Register, Value]) -> None:
        with m.Switch(self.port.read_address[2:]):
            for register, value in values.items():
                with m.Case(registers.BASE_ADDRESS + register >> 2):
                    m.d.comb += self.port.read_data.eq(value)

    def _serve_writes(self, m: Module, settings: dict[Register, Value], limit: Value) -> None:
        word = self.port.write_data
        with m.If(self.port.write), m.Switch(self.port.write_address[2:]):
            with m.Case(registers.BASE_ADDRESS + Register.ARM >> 2):
                m.d.sync += self.armed.eq(self._arms(word))
            with m.Case(registers.BASE_ADDRESS + Register.LIMIT >> 2):
                m.d.sync += limit.eq(word)
            for register, setting in settings.items():
                with m.Case(registers.BASE_ADDRESS + register >> 2), m.If(self._settable()):
                    m.d.sync += setting.eq(word)

    def _arms(self, word: Value) -> Value:
        """A run that is still ending cannot be revived."""
        return (word == registers.ARMING_KEY) & (self.armed | ~self.active)

    def _settable(self) -> Value:
        return ~self.active

    def _show_signs(self, m: Module, cycles: Value, periods: Value) -> None:
        fixed = {Sign.SIGNATURE: registers.SIGNATURE, Sign.VERSION: registers.VERSION}
        moving = {Sign.BUS_BEAT: cycles, Sign.SAMPLE_BEAT: periods, Sign.ACTIVE: self.active, Sign.READY: 1}
        for mask, value in (fixed | moving).items():
            width = mask.bit_count()
            shown = Signal(width, name=mask.name.lower(), init=fixed.get(mask, 0))
            m.d.comb += self.signs[mask.bit_length() - width : mask.bit_length()].eq(shown)
            if mask in moving:
                m.d.sync += shown.eq(value)


def _region_and_index(address: Value) -> tuple[Value, Value]:
    word, bits = (address ^ registers.BASE_ADDRESS)[2:], REGION_WORDS.bit_length() - 1
    return word[bits:], word[:bits]
