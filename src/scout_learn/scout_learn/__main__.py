from scout_learn.cli import main

raise SystemExit(main())
