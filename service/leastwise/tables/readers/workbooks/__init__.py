"""XLSX, XLS and ODS, which calamine reads."""
