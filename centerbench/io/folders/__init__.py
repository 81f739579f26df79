"""From folders of files to the cases of a data set."""
