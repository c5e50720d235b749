"""DecPD's front end as kernels: the filter, and the 36 features of each slice."""
