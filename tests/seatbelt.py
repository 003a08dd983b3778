"""Reads a Seatbelt profile, and judges operations by it as macOS is reported to."""

import re

TOKEN = re.compile(r'\s*(?:([()])|#"([^"]*)"|"((?:[^"\\]|\\["\\])*)"|([^\s()"]+))')
# "deny default" does not cover these.
ALLOWED_UNLESS_NAMED = ("file-link", "file-clone", "process-info", "nvram")


def parse(profile):
    stack, at = [[]], 0
    while at < len(profile.rstrip()):
        token = TOKEN.match(profile, at)
        bracket, pattern, text, name = token.groups()
        at = token.end()
        if bracket == "(":
            stack.append([])
        elif bracket:
            closed = stack.pop()
            stack[-1].append(closed)
        else:
            stack[-1].append(name or pattern or re.sub(r"\\(.)", r"\1", text))
    (rules,) = stack
    assert rules[0] == ["version", "1"]
    assert {rule[0] for rule in rules[1:]} == {"allow", "deny"}
    return rules[1:]


def matches(condition, subject, kind):
    name, *values = condition
    if name == "require-all":
        return all(matches(each, subject, kind) for each in values)
    if name == "require-not":
        return not matches(values[0], subject, kind)
    if name in ("local", "remote"):
        return values[0] == kind and matches(values[1], subject, kind)
    if name == "subpath":
        return f"{subject}/".lower().startswith(f"{values[0]}/".lower())
    if name == "literal":
        return subject.lower() == values[0].lower()
    if name == "regex":
        return bool(re.search(values[0], subject))
    if name.endswith("-prefix"):
        return subject.startswith(values[0])
    return (kind if name == "vnode-type" else subject) in values


def allows(rules, operation, subject="", kind="REGULAR-FILE"):
    """The operation's own rules come before its family's; among either, the last one that fits."""
    parts = operation.split("-")
    families = ["-".join(parts[:count]) + "*" for count in range(len(parts), 0, -1)]
    for name in (operation, *families):
        for verdict, *rest in reversed(rules):
            conditions = [each for each in rest if isinstance(each, list)]
            if name in rest and (
                not conditions or any(matches(each, str(subject), kind) for each in conditions)
            ):
                return verdict == "allow"
    return operation.startswith(ALLOWED_UNLESS_NAMED) or ["deny", "default"] not in rules
