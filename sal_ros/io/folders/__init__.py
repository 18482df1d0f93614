"""Reads recordings that are folders of image files, such as datasets and phone scans."""
