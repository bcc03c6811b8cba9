"""The limits on a submission's size, time, memory, output and processes."""

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt

MB = 2**20


class Limits(BaseModel):
    """What one submission may use. Seconds are charged as `Watchdog` describes, not by the wall clock."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    submission_mb: PositiveInt = 50
    archive_mb: PositiveInt = 1024
    submission_files: PositiveInt = 2000
    submission_seconds: PositiveFloat = 1800
    import_seconds: PositiveFloat = 60
    memory_mb: PositiveInt = 2048
    scratch_mb: PositiveInt = 256
    output_mb: PositiveInt = 32
    processes: PositiveInt = 16
    threads: PositiveInt = 512

    def rlimits(self) -> dict[str, int]:
        """Return the limits for `setrlimit`, which stop what could grow too far between two looks of the watchdog."""
        return {
            # Twice the cap, because it also counts stacks and buffers that are reserved and never touched.
            "RLIMIT_DATA": 2 * self.memory_mb * MB,
            "RLIMIT_FSIZE": max(self.scratch_mb, 2 * self.output_mb) * MB,
            "RLIMIT_NOFILE": 256,
            "RLIMIT_CORE": 0,
        }
