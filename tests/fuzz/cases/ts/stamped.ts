@timeStamps true
@targetLabel true
@data
(0:0,1),(1,?):0.5
(0,2),(1,3):1
