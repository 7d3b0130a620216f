from stumpwise.cli.main import main

raise SystemExit(main())
