"""The limits that the team may change while a case runs."""

import logging
from collections.abc import Mapping

from surgwf_ros.pringle.limits import ADJUSTABLE, Limits
from surgwf_ros.pringle.record import CaseRecord
from surgwf_ros.settings import validate

log = logging.getLogger(__name__)


class AdjustableLimits:
    def __init__(self, configured: Limits) -> None:
        self._configured = configured
        self.in_force = configured

    def checked(self, changes: Mapping[str, object]) -> Limits:
        """Return the limits with these changes, or raise InputError."""
        return validate(
            Limits, {**self.in_force.model_dump(include=set(Limits.model_fields)), **changes}, "limit"
        )

    def change(self, changes: Mapping[str, object]) -> None:
        changed = self.checked(changes)
        for name in changes:
            before = getattr(self.in_force, name)
            if getattr(changed, name) != before:
                log.warning("%s was changed from %g to %g", name, before, getattr(changed, name))
        self.in_force = changed

    def restore(self, record: CaseRecord) -> None:
        """Take up a resumed case's changes, except to a limit that has been configured anew."""
        kept = {
            name: record.limits[name]
            for name, configured in record.configured_limits.items()
            if configured == getattr(self._configured, name)
        }
        self.in_force = self.checked(kept)

    def note_in(self, record: CaseRecord) -> None:
        record.limits = {name: getattr(self.in_force, name) for name in ADJUSTABLE}
        record.configured_limits = {name: getattr(self._configured, name) for name in ADJUSTABLE}
