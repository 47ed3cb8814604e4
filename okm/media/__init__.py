"""CoMeR's adapter and deliverer (Yu 2006). Only `moving`, which runs in imports and workers, needs PyAV."""
