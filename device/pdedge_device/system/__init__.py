"""What Linux provides: the clock, locks, systemd, and facts about the machine."""
