"""Users' files: images, pulse lists, count matrices and waveforms."""
