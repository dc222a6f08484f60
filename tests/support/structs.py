"""Statements that a C++ compiler accepts only if NumPy's structs match its own."""

OFFSETOF = "#define offsetof(type, field) __INTADDR__(&((type*)0)->field)\n"  # NVRTC has no <cstddef>


def static_asserts(structs, facts=()):
    facts = list(facts)
    for name, dtype in structs.items():
        facts.append(f"sizeof({name}) == {dtype.itemsize}")
        for field, (kind, offset) in dtype.fields.items():
            facts += [f"offsetof({name}, {field}) == {offset}", f"sizeof({name}::{field}) == {kind.itemsize}"]
    return "".join(f"static_assert({fact});\n" for fact in facts)
