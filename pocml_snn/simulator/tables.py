"""The loops over synapses that join every source to every target. They are a table, with no queue and no indices."""

import re
from typing import Any

from pocml_snn._support.errors import SimulationError
from pocml_snn.simulator.edits import (
    ACCESS,
    WIDE,
    edited,
    events_of,
    for_this_cpu,
    reads_apart,
    shared_writes,
)

ROWS_AT_ONCE, ROWS_AHEAD, MANY_ROWS, SUMS_AT_ONCE, FEW_COLUMNS = 4, 12, 256, 8, 2
CROWDED = 3  # a whole row is quicker than a list of more than one in so many of its synapses


def _numbered(text: str, synapses: Any, pre: str, post: str) -> str:
    """Work out a dense synapse's two cells, where Brian2 looks them up."""
    for end, number in (("pre", pre), ("post", post)):
        text = text.replace(f"_ptr_array_{synapses.name}__synaptic_{end}[_idx]", number)
    if left := re.search(rf"_ptr_array_{synapses.name}_(_synaptic_\w+|N_incoming|N_outgoing)\[", text):
        raise SimulationError(f"dense synapses keep no {left[1]}, and {synapses.name} reads it")
    return text


def weighted_variable(synapses: Any) -> Any:
    """The weight by which some pathway of these synapses is `only_if_weighted`, if any is."""
    names = [each._weighted for each in getattr(synapses, "_pathways", ()) if hasattr(each, "_weighted")]
    return synapses.variables[names[0]] if names and hasattr(synapses, "table") else None


def _listing(synapses: Any, pathway: Any, other: str, device: Any) -> tuple[str, str]:
    """The C++ that lists the cells that a pathway need reach: once for all its spikes, or for each."""
    sources, targets, _ = synapses.table
    if hasattr(pathway, "_where"):
        cells, count = (synapses.source, sources) if other == "pre" else (synapses.target, targets)
        values = device.get_array_name(cells.variables[pathway._where])
        return f"const int _many = kernels::nonzero(brian::{values}, {count}, _reached);", ""
    if hasattr(pathway, "_weighted"):
        weights = f"brian::{device.get_array_name(weighted_variable(synapses), access_data=False)}.data()"
        return (
            "",
            f"const int _many = kernels::weighted.list({weights}, {sources}, {targets}, _post, _reached);",
        )
    return "", ""


def _setting_terms_aside(synapse: str, total: str) -> str | None:
    """The statements of a synapse that only adds a term to its own cell's `total`, with that term left in `_terms`."""
    read = re.search(rf"double (\w+) = {total}\[\w+\];", synapse)
    if not read or len(re.findall(rf"\b{read[1]}\b", synapse)) != 3 or f"{read[1]} += " not in synapse:
        return None
    begun = synapse.replace(read[0], f"double {read[1]} = -0.0;")  # to which any term adds as itself
    return re.sub(rf"{total}\[\w+\] = ", "_terms[_row][_column] = ", begun)


def _summing_rows(synapse: str, total: str, own: str, other: str, sizes: dict[str, int]) -> str:
    """The terms are found a vector at a time. Each sum must keep its order, so several rows are added side by side."""
    return f"""
    static double _terms[{SUMS_AT_ONCE}][{sizes[other]}];
    for (int _first = 0; _first < _count; _first += {SUMS_AT_ONCE}) {{
        double _sums[{SUMS_AT_ONCE}] = {{}};
        int _row = 0;
        for (; _row < {SUMS_AT_ONCE} && _first + _row < _count && _spikes[_first + _row] < {sizes[own]}; _row++) {{
            const int _{own} = _spikes[_first + _row];
            _sums[_row] = {total}[_{own}];
            INDEPENDENT
            for (int _column = 0; _column < {sizes[other]}; _column++) {{ const int _{other} = _column; {synapse} }}
        }}
        kernels::add_rows(_terms, _sums);
        while (_row--) {total}[_spikes[_first + _row]] = _sums[_row];
    }}"""


def _dense_pathway(text: str, synapses: Any, pathway: Any, device: Any) -> str:
    """A spike is a pass over a row or a column of the table."""
    sizes, major = dict(zip(("pre", "post"), synapses.table[:2], strict=True)), synapses.table[2]
    own, other = ("pre", "post") if pathway.prepost == "pre" else ("post", "pre")
    minor = "post" if major == "pre" else "pre"
    spikes, count = events_of(pathway.source, pathway.event, device)
    text = _numbered(text, synapses, "_pre", "_post")
    shared, listing = shared_writes(text, f"_{other}synaptic_idx"), _listing(synapses, pathway, other, device)
    wide, each_spike = sizes[other] >= WIDE, f"_spike < _count && _spikes[_spike] < {sizes[own]}; _spike++"
    laborious = "floor(" in text  # as is a phase that learns. Vectors then pay even across the rows
    tables = sorted({array for array, index, _ in ACCESS.findall(text) if index == "_idx"})
    ahead = "".join(f"__builtin_prefetch({table} + _idx + {ROWS_AHEAD * sizes[minor]});" for table in tables)

    def listed(synapse: str) -> str:
        return f"""
        for (int _spike = 0; {each_spike}) {{
            const int _{own} = _spikes[_spike]; {listing[1]}
            for (int _each = 0; _each < _many; _each++) {{ const int _{other} = _reached[_each]; {synapse} }}
        }}"""

    def across(synapse: str) -> str:
        """Columns that are read together share the lines of the cache."""
        together = f"""
        for (int _{other} = 0; _{other} < {sizes[other]}; _{other}++)
            for (int _spike = 0; {each_spike}) {{ const int _{own} = _spikes[_spike]; {synapse} {ahead} }}"""
        return (
            f"if (_count > {FEW_COLUMNS}) {{ {together} }} else {{ {along(synapse)} }}"
            if laborious
            else together
        )

    def along(synapse: str) -> str:
        """Several rows at once keep more of the memory's lines in flight."""
        loops, together = (
            ["int _spike = 0;"],
            own == major and not shared and wide and sizes[own] >= MANY_ROWS,
        )
        for rows in [ROWS_AT_ONCE] * together + [1]:
            cells = " ".join(f"const int _cell{k} = _spikes[_spike + {k}];" for k in range(rows))
            each = "\n".join(f"{{ const int _{own} = _cell{k}; {synapse} }}" for k in range(rows))
            if rows == 1 and not shared:
                steady, each = reads_apart(each, f"_{own}synaptic_idx")
                cells += f"const int _{own}synaptic_idx = _cell0; {steady}"
            loops.append(f"""
            for (; _spike + {rows} <= _count && _spikes[_spike + {rows - 1}] < {sizes[own]}; _spike += {rows}) {{
                {cells}
                {"INDEPENDENT" * (not shared)}
                for (int _{other} = 0; _{other} < {sizes[other]}; _{other}++) {{ {each} }}
            }}""")
        return "\n".join(loops)

    def summed(synapse: str) -> str | None:
        if not (wide and own == major and len(shared) == 1 and sizes[own] >= MANY_ROWS):
            return None
        (total,) = shared
        terms = f"{total}[_{own}synaptic_idx] = " in synapse and _setting_terms_aside(synapse, total)
        return _summing_rows(terms, total, own, other, sizes) if terms else None

    def passes(found: re.Match[str]) -> str:
        synapse = f"const size_t _idx = (size_t)_{major}*{sizes[minor]} + _{minor}; {found[1]}"
        if not any(listing):
            return summed(synapse) or (along if shared or own == major else across)(synapse)
        head = f"static int32_t _reached[{sizes[other] + 1}]; {listing[0]}"
        if listing[0] and (whole := summed(synapse)):
            return f"{head} if ({CROWDED}*_many > {sizes[other]}) {{ {whole} }} else {listed(synapse)}"
        return head + listed(synapse)

    queue = r"std::vector<\w+> \*_spiking_synapses = .*\s*const int _num_spiking_synapses = .*"
    text = edited(
        text, queue, f"const int32_t *_spikes = {spikes}; const int _count = {count};", "skip a queue"
    )
    loop = r"(?s)for\(int _spiking_synapse_idx=0;[^{]*\{\s*const size_t _idx = [^;]*;([^{}]*)\}"
    text = edited(text, loop, passes, "pass over a row")
    if (weight := weighted_variable(synapses)) is not None:
        written = rf"_ptr_array_{synapses.name}_{weight.name}\[_idx\] = {weight.name};"
        text = re.sub(written, rf"\g<0> if ({weight.name} != 0) kernels::weighted.note(_pre, _post);", text)
    gains = "_terms" in text or (wide and not shared and not any(listing) and (own == major or laborious))
    return for_this_cpu(text) if gains else text


def _row_sums(text: str, rows: int, columns: int) -> str:
    """Each addition waits for the one before it, so several rows are summed side by side."""

    def interleaved(found: re.Match[str]) -> str:
        return f"""
        for (int _first = 0; _first < {rows}; _first += {SUMS_AT_ONCE})
            for (int _post = 0; _post < {columns}; _post++)
                _Pragma("GCC unroll {SUMS_AT_ONCE}")
                for (int _pre = _first; _pre < _first + {SUMS_AT_ONCE}; _pre++) {{
                    const int _idx = _pre*{columns} + _post; {found[1]}
                }}"""

    return edited(text, r"(?s)for\s*\(int _idx=0;[^{]*\{([^{}]*)\}", interleaved, "interleave sums")


def _dense_creation(name: str, synapses: Any, device: Any) -> str:
    sources, targets, _ = synapses.table
    spared = ("_synaptic_pre", "_synaptic_post", "delay")
    held = [each for each in synapses._registered_variables if each.name not in spared]
    lines = sorted(
        f"kernels::allocate({device.get_array_name(each, access_data=False)}, {sources * targets});"
        for each in held
    )
    lines.append(f"{device.get_array_name(synapses.variables['N'])}[0] = {sources * targets};")
    return "\n".join(['#include "objects.h"', f"void _run_{name}() {{ using namespace brian;", *lines, "}"])


def table_kernel(text: str, code: Any, owner: Any, device: Any) -> str:
    if code.template_name == "synapses_create_generator":
        return _dense_creation(code.name, owner, device)
    for pathway in owner._pathways:
        if code.name == f"{pathway.name}_codeobject":
            return _dense_pathway(text, owner, pathway, device)
    sources, targets, major = owner.table
    by_row = major == "pre" and code.name.endswith("_pre_codeobject") and sources % SUMS_AT_ONCE == 0
    if code.template_name == "summed_variable" and by_row:
        return _row_sums(_numbered(text, owner, "_pre", "_post"), sources, targets)
    if major == "pre":
        return _numbered(text, owner, f"(_idx/{targets})", f"(_idx%{targets})")
    return _numbered(text, owner, f"(_idx%{sources})", f"(_idx/{sources})")
