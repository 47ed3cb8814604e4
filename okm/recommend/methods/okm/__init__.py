"""The two steps of Moon, Park and Choi 2009."""
