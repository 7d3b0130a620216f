from stumpwise.cli.main import script

script()
