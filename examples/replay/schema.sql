CREATE TABLE app.item (
    id    NUMBER(9) PRIMARY KEY,
    name  VARCHAR2(40) NOT NULL,
    price NUMBER(10,2)
);
