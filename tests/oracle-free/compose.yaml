# A throwaway Oracle Database Free for `make test-oracle`; see docs/oracle-compatibility.md.
services:
  oracle:
    image: container-registry.oracle.com/database/free:latest
    environment:
      ORACLE_PWD: Scratch_pw_1
    ports:
      - 127.0.0.1:1521:1521
    shm_size: 1gb
    volumes:
      - ./setup.sql:/opt/oracle/scripts/startup/setup.sql:ro
    healthcheck:
      # The last grant of setup.sql lets this user log on.
      test:
        - CMD-SHELL
        - echo exit | sqlplus -S -L tap/Scratch_pw_1@localhost/FREEPDB1
      interval: 10s
      retries: 90
