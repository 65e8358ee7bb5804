from engine.cli import main

if __name__ == "__main__":  # a batch's workers import this too
    main()
