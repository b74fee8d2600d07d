"""What calamine does not tell of a workbook: hidden rows, and struck or merged cells."""
