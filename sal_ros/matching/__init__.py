"""The two tests that tracking and mapping share: is it the same object, and is it still there?"""
