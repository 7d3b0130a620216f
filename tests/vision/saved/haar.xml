<?xml version="1.0"?>
<opencv_storage>
  <cascade type_id="opencv-cascade-classifier">
    <stageType>BOOST</stageType>
    <featureType>HAAR</featureType>
    <height>12</height>
    <width>12</width>
    <stumpwise>
      <features>haar</features>
      <haar_set>BASIC</haar_set>
      <algorithm>gentle</algorithm>
      <n_positives>2000</n_positives>
      <n_negatives>1000</n_negatives>
      <hit_rate>0.995</hit_rate>
      <false_alarm>0.5</false_alarm>
      <max_depth>1</max_depth>
      <max_trees>100</max_trees>
      <mirror>False</mirror>
      <held_out>0.2</held_out>
      <random_state>0</random_state>
      <window>w12h12</window>
      <positives>crca9a43979</positives>
      <backgrounds>crc5ceef7c8</backgrounds>
      <start>crc00000000</start>
    </stumpwise>
    <stageParams>
      <maxWeakCount>5</maxWeakCount>
    </stageParams>
    <featureParams>
      <maxCatCount>0</maxCatCount>
    </featureParams>
    <stageNum>5</stageNum>
    <stages>
      <_>
        <maxWeakCount>2</maxWeakCount>
        <stageThreshold>-1.015612364e+00</stageThreshold>
        <weakClassifiers>
          <_>
            <internalNodes>0 -1 0 1.467781514e-01</internalNodes>
            <leafValues>-9.640841484e-01 9.161384702e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 1 -8.829991519e-02</internalNodes>
            <leafValues>8.031403422e-01 -9.061966538e-01</leafValues>
          </_>
        </weakClassifiers>
      </_>
      <_>
        <maxWeakCount>3</maxWeakCount>
        <stageThreshold>-1.113643527e+00</stageThreshold>
        <weakClassifiers>
          <_>
            <internalNodes>0 -1 2 -1.366701871e-01</internalNodes>
            <leafValues>8.016060591e-01 -9.012214541e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 3 2.939016372e-02</internalNodes>
            <leafValues>-7.473846674e-01 7.165233493e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 4 -3.651491925e-02</internalNodes>
            <leafValues>5.464176536e-01 -9.404004812e-01</leafValues>
          </_>
        </weakClassifiers>
      </_>
      <_>
        <maxWeakCount>3</maxWeakCount>
        <stageThreshold>-1.489320993e+00</stageThreshold>
        <weakClassifiers>
          <_>
            <internalNodes>0 -1 5 2.812161669e-02</internalNodes>
            <leafValues>-7.241040468e-01 7.514008880e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 6 1.576274633e-01</internalNodes>
            <leafValues>-5.928068161e-01 8.322747946e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 7 1.530908421e-02</internalNodes>
            <leafValues>-8.849508762e-01 5.991646051e-01</leafValues>
          </_>
        </weakClassifiers>
      </_>
      <_>
        <maxWeakCount>4</maxWeakCount>
        <stageThreshold>-1.453543901e+00</stageThreshold>
        <weakClassifiers>
          <_>
            <internalNodes>0 -1 8 -4.413576052e-02</internalNodes>
            <leafValues>5.102992654e-01 -9.201121330e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 9 2.225245386e-01</internalNodes>
            <leafValues>-7.736105323e-01 5.800375342e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 10 6.585831754e-03</internalNodes>
            <leafValues>-8.873139620e-01 3.399107754e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 11 -1.219314523e-02</internalNodes>
            <leafValues>4.436075091e-01 -8.462582231e-01</leafValues>
          </_>
        </weakClassifiers>
      </_>
      <_>
        <maxWeakCount>5</maxWeakCount>
        <stageThreshold>-1.019457817e+00</stageThreshold>
        <weakClassifiers>
          <_>
            <internalNodes>0 -1 12 -1.839935780e-02</internalNodes>
            <leafValues>5.785616040e-01 -6.951017976e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 13 -1.262379158e-02</internalNodes>
            <leafValues>6.132963300e-01 -6.324080229e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 14 -2.041313201e-01</internalNodes>
            <leafValues>6.173055768e-01 -6.588397622e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 15 -7.704457641e-02</internalNodes>
            <leafValues>5.790235996e-01 -6.251400113e-01</leafValues>
          </_>
          <_>
            <internalNodes>0 -1 16 -1.470032427e-02</internalNodes>
            <leafValues>-9.665924311e-01 3.966835439e-01</leafValues>
          </_>
        </weakClassifiers>
      </_>
    </stages>
    <features>
      <_>
        <rects>
          <_>3 3 6 6 -1.000000000e+00</_>
          <_>3 5 6 2 3.000000000e+00</_>
        </rects>
        <tilted>0</tilted>
      </_>
      <_>
        <rects>
          <_>5 0 3 6 -1.000000000e+00</_>
          <_>5 2 3 2 3.000000000e+00</_>
        </rects>
        <tilted>0</tilted>
      </_>
      <_>
        <rects>
          <_>4 6 4 6 -1.000000000e+00</_>
          <_>4 8 4 2 3.000000000e+00</_>
        </rects>
        <tilted>0</tilted>
      </_>
      <_>
        <rects>
          <_>1 2 4 4 -1.000000000e+00</_>
          <_>1 2 2 2 2.000000000e+00</_>
          <_>3 4 2 2 2.000000000e+00</_>
        </rects>
        <tilted>0</tilted>
      </_>
      <_>
        <rects>
          <_>0 9 12 1 -1.000000000e+00</_>
          <_>4 9 4 1 3.000000000e+00</_>
        </rects>
        <tilted>0</tilted>
      </_>
      <_>
        <rects>
          <_>1 2 4 4 -1.000000000e+00</_>
          <_>1 2 2 2 2.000000000e+00</_>
          <_>3 4 2 2 2.000000000e+00</_>
        </rects>
        <tilted>0</tilted>
      </_>
      <_>
        <rects>
          <_>3 3 6 4 -1.000000000e+00</_>
          <_>3 5 6 2 2.000000000e+00</_>
        </rects>
        <tilted>0</tilted>
      </_>
      <_>
        <rects>
          <_>1 9 10 2 -1.000000000e+00</_>
          <_>1 10 10 1 2.000000000e+00</_>
        </rects>
        <tilted>0</tilted>
      </_>
      <_>
        <rects>
          <_>0 2 12 1 -1.000000000e+00</_>
          <_>4 2 4 1 3.000000000e+00</_>
        </rects>
        <tilted>0</tilted>
      </_>
      <_>
        <rects>
          <_>3 3 6 6 -1.000000000e+00</_>
          <_>3 5 6 2 3.000000000e+00</_>
        </rects>
        <tilted>0</tilted>
      </_>
      <_>
        <rects>
          <_>1 4 6 4 -1.000000000e+00</_>
          <_>4 4 3 4 2.000000000e+00</_>
        </rects>
        <tilted>0</tilted>
      </_>
      <_>
        <rects>
          <_>2 1 8 2 -1.000000000e+00</_>
          <_>2 2 8 1 2.000000000e+00</_>
        </rects>
        <tilted>0</tilted>
      </_>
      <_>
        <rects>
          <_>7 5 4 2 -1.000000000e+00</_>
          <_>9 5 2 2 2.000000000e+00</_>
        </rects>
        <tilted>0</tilted>
      </_>
      <_>
        <rects>
          <_>0 3 4 1 -1.000000000e+00</_>
          <_>2 3 2 1 2.000000000e+00</_>
        </rects>
        <tilted>0</tilted>
      </_>
      <_>
        <rects>
          <_>3 6 5 6 -1.000000000e+00</_>
          <_>3 8 5 2 3.000000000e+00</_>
        </rects>
        <tilted>0</tilted>
      </_>
      <_>
        <rects>
          <_>7 0 2 6 -1.000000000e+00</_>
          <_>7 2 2 2 3.000000000e+00</_>
        </rects>
        <tilted>0</tilted>
      </_>
      <_>
        <rects>
          <_>6 0 1 10 -1.000000000e+00</_>
          <_>6 5 1 5 2.000000000e+00</_>
        </rects>
        <tilted>0</tilted>
      </_>
    </features>
  </cascade>
</opencv_storage>
