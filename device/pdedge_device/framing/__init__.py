"""How an image or a record travels from the DAC to the ADC, and how it is found again in the samples."""
