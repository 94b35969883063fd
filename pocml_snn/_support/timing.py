"""The circuit's fixed times and sizes, shared by its equations and by the code that feeds and decodes it."""

# Powers of two, so that Brian2's clocks stay exactly in step however long a run lasts.
SLOT_SECONDS = 1 / 32  # one gamma period
SLOTS = 4
CYCLE_SECONDS = SLOTS * SLOT_SECONDS  # one theta period, and one row of a walk
BELIEF_SLOT, PHASE_SLOT, PRIOR_SLOT, POSTERIOR_SLOT = range(SLOTS)

# The network's modes. Awake, a row of its tape lasts a theta cycle, and otherwise a slot.
AWAKE, ASLEEP, PLANNING = range(3)

TAPE_ROWS = 1024  # the rows of a walk that the network holds at a time
MOST_ROWS = 10**9  # of one call or episode
NOISE_DRAWS = 2**15

# A replay gives each of its rows one slot on the way forward, and one in reverse.
REPLAY_ROWS = 128
REPLAY_SECONDS = 2 * REPLAY_ROWS * SLOT_SECONDS
